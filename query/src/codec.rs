//! Physical plans as bytes: DataFusion's protobuf form, and ours for the nodes that have none.

use crate::input::{InputExec, Origin, Plan};
use crate::program::{from_bytes, to_bytes};
use crate::script::functions::Mark;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::{Result, internal_datafusion_err, not_impl_err};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::ScalarUDF;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::recursive_query::RecursiveQueryExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::work_table::WorkTableExec;
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_extension_codec, physical_plan_to_bytes_with_extension_codec,
};
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use datafusion_proto::protobuf;
use prost::Message;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::sync::Arc;

pub fn encode(plan: Plan) -> Result<ByteBuf> {
    Ok(physical_plan_to_bytes_with_extension_codec(plan, &Codec)?.to_vec().into())
}

pub fn decode(bytes: &[u8], context: &TaskContext) -> Result<Plan> {
    physical_plan_from_bytes_with_extension_codec(bytes, context, &Codec)
}

pub fn encode_schema(schema: &Schema) -> Result<ByteBuf> {
    Ok(protobuf::Schema::try_from(schema)?.encode_to_vec().into())
}

pub fn decode_schema(bytes: &[u8]) -> Result<SchemaRef> {
    let schema = protobuf::Schema::decode(bytes);
    let schema = schema.map_err(|error| internal_datafusion_err!("a bad schema: {error}"))?;
    Ok(Arc::new(Schema::try_from(&schema)?))
}

#[derive(Serialize, Deserialize)]
enum Node {
    /// `ordering` is a sort of no rows, since that is the simplest way to write one down.
    Input {
        origin: Origin,
        ordering: Option<ByteBuf>,
    },
    Recursion {
        name: String,
        is_distinct: bool,
    },
    WorkTable {
        name: String,
    },
}

#[derive(Debug)]
struct Codec;

impl PhysicalExtensionCodec for Codec {
    fn try_encode_udf(&self, function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.extend(function.inner().downcast_ref::<Mark>().map(to_bytes).unwrap_or_default());
        Ok(())
    }

    fn try_decode_udf(&self, _: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        from_bytes(bytes).map(Mark::function)
    }

    fn try_encode(
        &self,
        plan: Plan,
        bytes: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let node = if let Some(input) = plan.downcast_ref::<InputExec>() {
            let empty = || Arc::new(EmptyExec::new(plan.schema()));
            let sort = plan.output_ordering().map(|it| SortExec::new(it.clone(), empty()));
            let ordering = sort.map(|sort| encode(Arc::new(sort))).transpose()?;
            Node::Input { origin: input.origin.clone(), ordering }
        } else if let Some(query) = plan.downcast_ref::<RecursiveQueryExec>() {
            Node::Recursion { name: query.name().into(), is_distinct: query.is_distinct() }
        } else if let Some(table) = plan.downcast_ref::<WorkTableExec>() {
            Node::WorkTable { name: table.name().into() }
        } else {
            return not_impl_err!("{} cannot run in a job", plan.name());
        };
        bytes.extend(to_bytes(&(node, encode_schema(&plan.schema())?)));
        Ok(())
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Plan],
        context: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Plan> {
        let (node, schema): (Node, ByteBuf) = from_bytes(bytes)?;
        let schema = decode_schema(&schema)?;
        Ok(match node {
            Node::Input { origin, ordering } => {
                let sort = ordering.map(|sort| decode(&sort, context)).transpose()?;
                InputExec::ordered(
                    origin,
                    schema,
                    sort.and_then(|it| it.output_ordering().cloned()),
                )
            }
            Node::Recursion { name, is_distinct } => {
                let (first, next) = (inputs[0].clone(), inputs[1].clone());
                Arc::new(RecursiveQueryExec::try_new(name, schema, first, next, is_distinct)?)
            }
            Node::WorkTable { name } => Arc::new(WorkTableExec::new(name, schema, None)?),
        })
    }
}
