"""Threading: which residue of the sequence each sighting in a map is."""
