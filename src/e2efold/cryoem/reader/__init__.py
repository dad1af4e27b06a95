"""The map reader: two small networks that find nucleotides in density."""
