// Sylvite for C++17: typed views, an owning context and exceptions, inline over the C API.
// sylvite.h says what each operator and option means. Include only this: its parts may move.
#ifndef SYLVITE_SYLVITE_HPP_
#define SYLVITE_SYLVITE_HPP_

#include <sylvite/sylvite.h>

#include <sylvite/detail/bags.hpp>
#include <sylvite/detail/context.hpp>
#include <sylvite/detail/dims.hpp>
#include <sylvite/detail/layers.hpp>
#include <sylvite/detail/products.hpp>
#include <sylvite/detail/recurrences.hpp>
#include <sylvite/detail/scans.hpp>
#include <sylvite/detail/updates.hpp>
#include <sylvite/detail/view.hpp>

#endif  // SYLVITE_SYLVITE_HPP_
