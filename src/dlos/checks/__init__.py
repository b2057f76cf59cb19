"""The checks. They find faults; only `dlos.policy` decides what follows from them."""
