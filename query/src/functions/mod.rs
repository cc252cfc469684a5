//! The PostgreSQL functions that DataFusion lacks, or answers differently.
