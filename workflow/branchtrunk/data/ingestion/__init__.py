"""From a user's opened files to a study's samples."""
