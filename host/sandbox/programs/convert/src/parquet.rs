//! Converts between Parquet and the tables of [`arrays`].

use std::{
    fs::File,
    io::{BufWriter, Read as _},
};

use anyhow::{Result, bail};
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use parquet::{
    arrow::{ArrowWriter, ProjectionMask, arrow_reader::ParquetRecordBatchReaderBuilder},
    basic::Compression,
    file::{metadata::KeyValue, properties::WriterProperties},
};

use crate::arrays;

/// With `columns`, it reads those and the columns that pandas has stored an index in.
pub(crate) fn read(mut input: File, output: File, columns: Option<Vec<String>>) -> Result<()> {
    // The reader would duplicate a file's descriptor, which WASI cannot do.
    let mut data = Vec::new();
    input.read_to_end(&mut data)?;
    let mut builder = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(data))?;
    let mut schema = builder.schema().as_ref().clone();
    if let Some(columns) = columns {
        let pandas = schema.metadata().get("pandas").map_or("null", |json| json);
        let pandas: serde_json::Value = serde_json::from_str(pandas)?;
        let index = pandas["index_columns"].as_array().into_iter().flatten();
        let names = columns.iter().map(String::as_str).chain(index.filter_map(|it| it.as_str()));
        let mut positions = names.map(|it| schema.index_of(it)).collect::<Result<Vec<_>, _>>()?;
        positions.sort_unstable();
        positions.dedup();
        schema = schema.project(&positions)?;
        let mask = ProjectionMask::roots(builder.parquet_schema(), positions);
        builder = builder.with_projection(mask);
    }
    // The reader makes a batch no larger than the file, so this is one batch of all the rows.
    let batches = builder.with_batch_size(usize::MAX).build()?.collect::<Result<Vec<_>, _>>()?;
    arrays::write(concat_batches(&schema.into(), &batches)?, output)
}

pub(crate) fn write(input: File, output: File, compression: &str) -> Result<()> {
    let table = arrays::read(input)?;
    let compression = match compression {
        "none" => Compression::UNCOMPRESSED,
        "snappy" => Compression::SNAPPY,
        "gzip" => Compression::GZIP(Default::default()),
        "lz4" => Compression::LZ4_RAW,
        "zstd" => Compression::ZSTD(Default::default()),
        other => bail!("the compression `{other}` is not available; use snappy, gzip, lz4 or zstd"),
    };
    let metadata = table.schema_ref().metadata().iter();
    let metadata = metadata.map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_key_value_metadata(Some(metadata.collect()))
        .build();
    let mut writer =
        ArrowWriter::try_new(BufWriter::new(output), table.schema(), Some(properties))?;
    writer.write(&table)?;
    writer.close()?;
    Ok(())
}
