cores: all
# A job that was killed is run again, without a question.
rerun-incomplete: true
# The default solves an integer program before each job, which takes longer than the small jobs do.
scheduler: greedy
# A file that is touched, or that an earlier run wrote again with the same bytes, makes nothing stale.
max-checksum-file-size: 256MB
