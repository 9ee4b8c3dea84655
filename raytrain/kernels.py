"""The decorator of compiled CPU loops."""

import numba

# Sums may be reordered, but NaN and infinity must survive: they are how divergence is noticed.
kernel = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
