"""Tables, each defined once for every format."""
