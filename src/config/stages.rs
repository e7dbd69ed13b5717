//! Turns the settings into the options of each stage.

use super::secrets::shown_flag;
use super::setting::Setting;
use super::settings::Settings;
use crate::memory::MemoryBudget;
use crate::model::{CsvOptions, Decoding, FileFormat, InputFormat, Limits, Location, TableName};
use crate::options::{
    DefinitionOptions, Job, LoadOptions, LoaderOptions, OffsetOptions, PipelineOptions, ReplaceOptions, Share,
    SourceOptions, TableOptions, USUAL_TIME_FIELD,
};
use crate::schemas::Access;

impl Settings {
    /// Takes the settings for those of one source and one table.
    pub(crate) fn job(&self) -> Job {
        Job {
            source: self.source(),
            offsets: self.offsets(),
            pipeline: self.pipeline(),
            loader: self.loader(),
            definition: self.definition(),
            table: self.table(),
            load: self.load(),
        }
    }

    pub(crate) fn source(&self) -> SourceOptions {
        let values = self.values.clone();
        SourceOptions {
            brokers: values.brokers,
            topic: values.topic.single().cloned(),
            has_many_topics: values.topic.is_many(),
            kafka_properties: self.kafka_properties.clone(),
            files: values.file,
            batches: self.program.batches.clone(),
            source_id: values.source_id,
        }
    }

    pub(crate) fn offsets(&self) -> OffsetOptions {
        let values = self.values.clone();
        OffsetOptions {
            start: values.start,
            until: values.until,
            partition_limit: values.partition_limit,
            max_span: values.max_span,
            backfill: values.backfill,
            allow_duplicates: values.allow_duplicates,
            skip_expired: values.skip_expired,
            share: values.shard.unwrap_or(Share::All),
        }
    }

    pub(crate) fn pipeline(&self) -> PipelineOptions {
        let values = self.values.clone();
        let (memory, (registry, in_url)) = (MemoryBudget::new(values.memory), values.schema_registry.unzip());
        let password = self.registry_password.as_deref().unwrap_or_default();
        let credentials = values.registry_user.map(|user| format!("{user}:{password}")).or(in_url.flatten());
        let decodes_lines = self.program.decoder.is_some() && !values.file.is_empty();
        PipelineOptions {
            decoding: Decoding {
                input: if decodes_lines { Some(InputFormat::Text) } else { values.input },
                framing: values.framing,
                schema: values.schema,
                registry,
                message: values.proto_message,
                csv: CsvOptions {
                    delimiter: values.csv_delimiter,
                    header: values.csv_header,
                    skip: values.csv_skip,
                    null: values.csv_null,
                    decimal_mark: values.csv_decimal,
                    escape: values.csv_escape,
                },
                record_path: values.record_path.map(Option::unwrap_or_default),
                rename: values.rename,
                include: values.include,
                exclude: values.exclude,
            },
            registry_access: Access { credentials, authorities: values.registry_ca },
            program: self.program.clone(),
            memory,
            threads: values.threads,
            limits: Limits {
                record_bytes: values.max_record_size.unwrap_or(memory.longest_record()),
                depth: values.max_depth,
                columns: values.max_columns,
                new_partitions: values.max_new_partitions,
            },
            file_size: values.file_size as u64,
            statistics_columns: values.statistics_columns,
            assume_utc: values.assume_utc,
        }
    }

    pub(crate) fn loader(&self) -> LoaderOptions {
        let values = self.values.clone();
        LoaderOptions {
            topic: values.topic.single().cloned(),
            on_missing_time: values.on_missing_time,
            valid_times: values.valid_times,
            time_format: values.time_format,
            evolve: values.evolve,
            allow_expired: values.allow_expired,
            stage_only: values.stage_only,
            replace: ReplaceOptions { in_place: values.in_place, grace: values.grace },
        }
    }

    pub(crate) fn definition(&self) -> DefinitionOptions {
        let values = self.values.clone();
        DefinitionOptions {
            topic: values.topic.single().cloned(),
            reads_files: !values.file.is_empty() || self.program.batches.is_some(),
            is_stage_only: values.stage_only.is_some(),
            format: if self.program.format.is_some() { Some(FileFormat::Program) } else { values.format },
            compression: values.parquet_compression,
            timestamps: values.parquet_timestamps,
            text_delimiter: values.text_delimiter,
            oldest_hive: values.oldest_hive,
            columns: values.columns,
            evolve: values.evolve,
            kafka_columns: values.kafka_columns,
            unexclude: values.unexclude.concat(),
            time_field: values.time_field.filter(|field| field != USUAL_TIME_FIELD),
            time_format: values.time_format,
            zone: values.timezone,
            keys: values.partition_by,
            folders: values.folder_layout,
            usual_time_fields: self.given.file.usual_time_fields,
        }
    }

    pub(crate) fn table(&self) -> TableOptions {
        let values = self.values.clone();
        let uris = values.metastore.as_deref().filter(|uris| !uris.eq_ignore_ascii_case("none")).unwrap_or_default();
        let flags = |keep: fn(&str) -> bool| self.shown_flags().filter(move |(name, _)| keep(name));
        let access = flags(|name| matches!(name, "config" | "metastore" | "warehouse" | "kafka-property"))
            .chain(flags(|name| matches!(name, "keytab" | "principal" | "metastore-ca")))
            .chain(flags(|name| name.ends_with("-password-file") && name.starts_with("kafka-")))
            // A login goes only to brokers that the operator names.
            .chain(flags(|name| name == "brokers").filter(|_| !self.kafka_properties.is_empty()));
        TableOptions {
            name: self.table.clone().or_else(|| named_after_all(&values.file)),
            is_named_after_topic: self.is_named_after_topic,
            location: self.location.clone(),
            warehouse: values.warehouse,
            metastore: uris.split_terminator(',').map(|uri| uri.trim().into()).collect(),
            takes_site_metastore: values.metastore.is_none(),
            metastore_ca: values.metastore_ca,
            longest_grace: self.is_flag("grace").then_some(values.grace),
            access_flags: access.map(|(_, flag)| flag).collect(),
        }
    }

    fn load(&self) -> LoadOptions {
        let values = self.values.clone();
        LoadOptions {
            follow: values.follow,
            is_turn: false,
            dry_run: values.dry_run,
            compact: values.compact,
            group: values.group,
            limit: values.limit,
            max_time: values.max_time,
            flush_interval: values.flush_interval,
            lateness: values.lateness,
            claim_timeout: values.claim_timeout,
            max_rejects: values.max_rejects,
            max_defaulted: values.max_defaulted,
            offsets_out: values.offsets_out,
            flags: self.shown_flags().collect(),
        }
    }

    fn shown_flags(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.given.flags.iter().filter_map(|(name, value)| Some((*name, shown_flag(Setting::named(name)?, value)?)))
    }
}

/// None unless all give one name.
fn named_after_all(files: &[Option<Location>]) -> Option<TableName> {
    let mut names = files.iter().map(|file| file.as_ref().map(named_after));
    names.next()?.filter(|first| names.all(|other| other.as_ref() == Some(first)))
}

fn named_after(file: &Location) -> TableName {
    let unpacked = file.name().to_lowercase();
    let unpacked = unpacked.strip_suffix(".gz").unwrap_or(&unpacked);
    let is_extension = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphabetic());
    let stem = unpacked.rsplit_once('.').filter(|(stem, extension)| !stem.is_empty() && is_extension(extension));
    TableName::for_source(stem.map_or(unpacked, |(stem, _)| stem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_named_after_its_file() {
        let names = ["/a/Events.JSONL.gz", "/a/day-2014.01.10", "/a/logs"];
        let names = names.map(|path| named_after(&path.parse().unwrap()).table);
        assert_eq!(names, ["events", "day_2014_01_10", "logs"]);
    }
}
