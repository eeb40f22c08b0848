"""File formats: recognising, mapping, reading and writing them."""
