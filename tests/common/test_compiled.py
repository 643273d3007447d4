from historybias.common.compiled import kernel


def double(x):
    return 2 * x


def test_a_kernel_is_cached():
    assert kernel(double).stats.cache_path is not None


def test_a_kernel_runs_with_nowhere_to_cache_it():
    without_a_file = eval("lambda x: 2 * x")
    assert kernel(without_a_file)(3) == 6
