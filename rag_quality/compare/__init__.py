"""The designs of comparison, and the contrasts and findings that they give."""
