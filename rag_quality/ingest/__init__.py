"""One transaction: normalise, mask, keep the newest version of each turn, fill the facts."""
