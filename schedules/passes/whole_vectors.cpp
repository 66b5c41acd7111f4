#include "schedules/passes/whole_vectors.h"

#include "schedules/passes/accesses.h"
#include "schedules/passes/pass.h"

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

void load_in_one_piece(Pipeline& pipeline, const std::string& buffer, const std::string& variable) {
  add_loop_pass(pipeline, "load_in_one_piece", [=](const For& loop, const Facts& facts) {
    if (!is_over(loop, variable)) return Stmt();
    const Stmt body = inline_lets(loop.body);
    for (const Load* const load : Accesses(body).loads_of(buffer)) {
      assume(is_const_one(load->predicate), "no lane is masked", load->predicate);
      const Expr index = facts.with_vectors_written_out(load->index);
      for (int lane = 1; lane < load->type.lanes(); ++lane) {
        assume(facts.prove(extract_lane(index, lane) - extract_lane(index, 0) == lane),
               "a vector's elements are neighbours in " + buffer, index);
      }
    }
    return with_body(loop, replace_loads(loop.body, buffer, [](const Load& load) {
                       return load_from(load, extract_lane(load.index, 0), load.type.lanes());
                     }));
  });
}

}  // namespace sylvite::generators
