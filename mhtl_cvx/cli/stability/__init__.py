"""The parts of `mhtl-cvx stability`: its options, its inputs, its runs and its files."""
