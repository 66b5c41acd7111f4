// sylvite.hpp: that devices, streams and late errors cross to the C API intact.
#include <sylvite/sylvite.hpp>

#include "cuda/fixture.h"

namespace sylvite_test {
namespace {

using CudaCppHeader = CudaTest;
SYLVITE_ON_BACKENDS(CudaCppHeader, kDevices);

TEST_P(CudaCppHeader, RunsOnItsStreamAndThrowsFromSynchronize) {
  Tensor indices = Tensor(i32, {1, 2}).assign({1, 1});
  const Tensor weight = Tensor(f32, {2, 1}).assign({1, 10});
  const Tensor out(f32, {1, 1});
  DeviceCopies copies(device());
  const auto view = [&]<class Element>(const Tensor& tensor, Element) {
    auto* data = static_cast<Element*>(copies.view_of(tensor, Access::write).data);
    return sylvite::View(data, tensor.shape()).on(device());
  };
  const Stream stream = new_stream(device());
  sylvite::Context context({.device = device()});
  context.set_stream(stream.get());
  const auto pool = [&, table = view(weight, 0.F), rows = view(indices, 0), sum = view(out, 0.F)] {
    copies.upload();
    sylvite::embedding_bag(table, rows, std::nullopt, sum, {}, context);
  };

  pool();
  wait_for(device(), stream);
  copies.download();
  EXPECT_EQ(out.values(), Values{20});

  indices.fill(2);
  pool();
  EXPECT_THROW(context.synchronize(), sylvite::Error);
}

}  // namespace
}  // namespace sylvite_test
