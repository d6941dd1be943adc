"""Read, check and split a user's files."""

from branchtrunk.cli.job import job
from branchtrunk.config.source import Source
from branchtrunk.data.ingestion.ingest import ingest
from branchtrunk.data.ingestion.survey import source_files
from branchtrunk.ownership.manifest import record_inputs

with job("data") as (spec, paths):
    source = Source.parse(spec["source"])
    ingest(source, paths.data, paths.mem_mb)
    files = [file for each in source_files(source).values() for file in each]
    record_inputs(paths.data.parent, dict.fromkeys(path for file in files for path in (file.path, *file.parts)))
