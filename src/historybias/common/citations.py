"""The papers that reports cite."""

HARTUNG_2001 = (
    "Hartung, J., & Knapp, G. (2001). On tests of the overall treatment effect in meta-analysis with "
    "normally distributed responses. Statistics in Medicine, 20(12), 1771-1782."
)
HOLM_1979 = (
    "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
    "Statistics, 6(2), 65-70."
)
HOTELLING_1939 = (
    "Hotelling, H. (1939). Tubes and spheres in n-spaces, and a class of statistical problems. American "
    "Journal of Mathematics, 61(2), 440-460."
)
JAZAYERI_2007 = (
    "Jazayeri, M., & Movshon, J. A. (2007). A new perceptual illusion reveals mechanisms of sensory "
    "decoding. Nature, 446, 912-915."
)
LUU_2016 = (
    "Luu, L., & Stocker, A. A. (2016). Choice-induced biases in perception. bioRxiv. doi:10.1101/043224"
)
LUU_2018 = (
    "Luu, L., & Stocker, A. A. (2018). Post-decision biases reveal a self-consistency principle in "
    "perceptual inference. eLife, 7, e33334. doi:10.7554/eLife.33334"
)
PAULE_1982 = (
    "Paule, R. C., & Mandel, J. (1982). Consensus values and weighting factors. Journal of Research of the "
    "National Bureau of Standards, 87(5), 377-385."
)
SHEEHAN_2023 = (
    "Sheehan, T. C., & Serences, J. T. (2023). Distinguishing response from stimulus driven history biases. "
    "bioRxiv. doi:10.1101/2023.01.11.523637"
)
SIDAK_1967 = (
    "Šidák, Z. (1967). Rectangular confidence regions for the means of multivariate normal distributions. "
    "Journal of the American Statistical Association, 62(318), 626-633."
)
