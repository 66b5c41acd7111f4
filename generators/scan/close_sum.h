// The shortcut that logcumsumexp's real form offers the blocked scan, for a few terms in a row.
// Unless one is far above the first, or is 0, or the first is huge, all can share its exponent, and
// their sum is then a plain one. That takes a third of ExpSum's work.
#pragma once

#include "generators/scan/scan_form.h"

namespace sylvite::generators {

ScanShortcut close_sum();

}  // namespace sylvite::generators
