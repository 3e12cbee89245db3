"""From a cohort to what an engine needs: called bases, noise, suitability, prior, rates, pairs, positions."""
