"""What users call: each function goes from a cohort to a result."""
