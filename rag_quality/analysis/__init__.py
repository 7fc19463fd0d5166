"""From facts to frozen results: every renderer and the gate read the same ones."""
