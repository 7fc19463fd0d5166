"""Files and databases, each read as a stream of rows. A source maps nothing but column names."""
