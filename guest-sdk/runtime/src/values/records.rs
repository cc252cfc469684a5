//! The slots of the kinds that `instructions` makes, and that must be known here to make them objects.

/// Its class, and then its items.
pub mod named_tuple {
    pub const CLASS: usize = 0;
}

pub mod instance {
    pub const CLASS: usize = 0;
    /// A dict.
    pub const FIELDS: usize = 1;
}

pub mod bound_method {
    pub const RECEIVER: usize = 0;
    /// A function, or of the kind `Method`.
    pub const METHOD: usize = 1;
}

/// A function that compiled code has defined.
pub mod closure {
    pub const CODE: usize = 0;
    pub const GLOBALS: usize = 1;
    /// The address of its `Unit`, or 0 if it is not compiled.
    pub const UNIT: usize = 2;
    /// From here on each may be unset.
    pub const CELLS: usize = 3;
    pub const DEFAULTS: usize = 4;
    pub const NAMED_DEFAULTS: usize = 5;
    pub const ANNOTATE: usize = 6;
    pub const SLOTS: usize = 7;
}

pub mod generator {
    pub const UNIT: usize = 0;
    /// One of those below, or the number of the `yield` where it waits, from 1 on.
    pub const STATE: usize = 1;
    pub const FUNCTION: usize = 2;
    /// The exception that it is handling, or `None`.
    pub const HANDLED: usize = 3;
    /// Its variables, and then its stack.
    pub const VARIABLES: usize = 4;

    pub const NEW: usize = 0;
    pub const RUNNING: usize = usize::MAX;
    pub const FINISHED: usize = usize::MAX - 1;
}

/// A dict's `keys()`, `values()` or `items()`.
pub mod view {
    pub const DICT: usize = 0;
    /// A place in `PARTS`.
    pub const PART: usize = 1;
    pub const PARTS: [&str; 3] = ["keys", "values", "items"];
}
