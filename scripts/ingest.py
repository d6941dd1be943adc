"""Read, check and split a user's files."""

from branchtrunk.cli.job import job
from branchtrunk.config.source import Source
from branchtrunk.data.ingestion.ingest import ingest

with job("data") as (spec, paths):
    ingest(Source.parse(spec["source"]), paths.data, paths.mem_mb)
