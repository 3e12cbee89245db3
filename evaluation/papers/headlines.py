"""Each paper's main claims, and its items that no result covers."""

from evaluation.framework.claims import Headline, Paper

_ASMC = {
    "array": "From array data, pairs' mean times have r² 0.87 with the truth",
    "sequence": "From sequence data, r² is 0.95",
    "ibd": "It finds IBD with the areas under precision and recall that Supplementary Table 1 prints",
    "beagle": "Those areas are about a fifth above Beagle's",
    "history": "A wrong history raises the RMSE by 29%, but leaves r² as it is",
    "map": "A noisy genetic map costs little r²",
    "linear": "Time grows linearly with the number of intervals",
    "smcpp": "It is 100 to 10,000 times as fast as SMC++",
    "power": "DRC detects recent selection, and not old selection",
    "loci": "Twelve loci are under selection in the UK Biobank",
    "heritability": "Mean coalescence time marks a 3.8-fold enrichment of heritability",
}
_XSMC = {
    "renewal": "The renewal approximation costs little: at most 14% in the error of log time",
    "renewal wins": "Where recombination is high, it has 5% less absolute error than the Markov model",
    "prior": "A wrong demographic prior changes the absolute error by at most 15%",
    "median": "The posterior median has a quarter less absolute error than the MAP path",
    "length": "Time grows linearly with the chromosome's length",
    "psmc": "Its size histories are more accurate than PSMC's",
    "humans": "It finds the bottleneck outside Africa in the 1000 Genomes",
    "neighbours": "Where it and Li-Stephens differ, its neighbour is the closer at 65% to 85% of sites",
}

# By the prefix of their results' names.
PAPERS = {
    "asmc": Paper(
        "The ASMC paper",
        [Headline(*item) for item in _ASMC.items()],
        {
            "Table 1, Supplementary Table 6 and Supplementary Figure 6: loci under selection": (
                "The UK Biobank's genotypes are restricted. A simulated cohort stands in for Figure 3."
            ),
            "Supplementary Tables 8, 9 and 13: heritability of 20 real traits": (
                "The GoNL genomes are restricted. Simulated traits stand in for Figure 4."
            ),
            "Supplementary Figures 7 and 8: heritability by allele-specific annotations": (
                "They need the same genomes, and no simulation stands in for them."
            ),
            "Supplementary Table 7: CpG content and LLD-Africa": "They are not simulated.",
            "Figure 2 and Supplementary Table 12: SMC++": "It is not run. A dense matrix stands in.",
            "Supplementary Tables 1 and 3: Beagle 4.1": "It is not run. Its successor hap-ibd stands in.",
        },
    ),
    "xsmc": Paper(
        "The XSMC paper",
        [Headline(*item) for item in _XSMC.items()],
        {
            "Figure 2: size histories from the 1000 Genomes": (
                "Simulated genomes stand in, unless the whole call set is supplied."
            ),
            "Tables 5 and 6 with the authors' own Li-Stephens rate": (
                "Our baseline switches at the usual rate, which is far lower."
            ),
        },
    ),
}
