"""The command line, and the library's side of the Snakemake workflow."""
