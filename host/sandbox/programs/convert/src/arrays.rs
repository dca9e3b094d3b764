//! Passes Arrow arrays to and from Python, in a form that numpy alone can read.
//!
//! The form is a line of JSON for a [`Table`], and then the bytes of each array's buffers. An
//! array's own buffers come before its children's.

use std::{
    collections::HashMap,
    fs::File,
    io::{BufRead as _, BufReader, Read, Write as _},
};

use anyhow::{Result, ensure};
use arrow_array::{Array as _, RecordBatch, StructArray};
use arrow_buffer::{Buffer, MutableBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Schema};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Table {
    metadata: HashMap<String, String>,
    /// A struct that has the columns as its children.
    columns: Array,
}

#[derive(Serialize, Deserialize)]
struct Array {
    #[serde(rename = "type")]
    data_type: DataType,
    length: usize,
    /// The size of the bitmap that says which values are not null. It is the first buffer.
    validity: Option<usize>,
    /// The sizes of the other buffers.
    buffers: Vec<usize>,
    children: Vec<Array>,
}

pub(crate) fn write(table: RecordBatch, mut output: File) -> Result<()> {
    let metadata = table.schema_ref().metadata().iter();
    let metadata = metadata.map(|(key, value)| (key.clone(), value.clone())).collect();
    let mut buffers = Vec::new();
    let columns = describe(&StructArray::from(table).into_data(), &mut buffers)?;
    output.write_all((serde_json::to_string(&Table { metadata, columns })? + "\n").as_bytes())?;
    for buffer in buffers {
        output.write_all(&buffer)?;
    }
    Ok(())
}

pub(crate) fn read(input: File) -> Result<RecordBatch> {
    let mut input = BufReader::new(input);
    let mut header = String::new();
    input.read_line(&mut header)?;
    let Table { metadata, columns } = serde_json::from_str(&header)?;
    let table = RecordBatch::from(StructArray::from(build(columns, &mut input)?));
    let schema = Schema::new_with_metadata(table.schema_ref().fields().clone(), metadata);
    Ok(table.with_schema(schema.into())?)
}

/// Also adds the array's buffers to `buffers`.
fn describe(data: &ArrayData, buffers: &mut Vec<Buffer>) -> Result<Array> {
    ensure!(data.offset() == 0, "an array does not begin at the start of its buffers");
    let validity = data.nulls().map(|nulls| nulls.inner().sliced());
    buffers.extend(validity.iter().chain(data.buffers()).cloned());
    let children = data.child_data().iter().map(|child| describe(child, buffers));
    Ok(Array {
        data_type: data.data_type().clone(),
        length: data.len(),
        validity: validity.map(|bitmap| bitmap.len()),
        buffers: data.buffers().iter().map(Buffer::len).collect(),
        children: children.collect::<Result<_>>()?,
    })
}

fn build(array: Array, input: &mut impl Read) -> Result<ArrayData> {
    let mut read = |size| -> Result<Buffer> {
        let mut buffer = MutableBuffer::from_len_zeroed(size);
        input.read_exact(&mut buffer)?;
        Ok(buffer.into())
    };
    let validity = array.validity.map(&mut read).transpose()?;
    let buffers = array.buffers.into_iter().map(read).collect::<Result<_>>()?;
    let children = array.children.into_iter().map(|child| build(child, input));
    let children = children.collect::<Result<_>>()?;
    Ok(ArrayData::try_new(array.data_type, array.length, validity, 0, buffers, children)?)
}
