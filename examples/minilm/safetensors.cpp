#include "minilm/safetensors.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>
#include <string_view>
#include <system_error>

namespace example {

namespace {

std::shared_ptr<const void> map_whole(const std::filesystem::path& file, std::size_t size) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  void* const memory =
      descriptor < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int error = errno;
  close(descriptor);
  if (memory == MAP_FAILED) throw std::system_error(error, std::generic_category(), file.string());
  return {memory, [size](void* mapped) { munmap(mapped, size); }};
}

sylvite::View view_of(const nlohmann::json& entry, std::string_view data) {
  using sylvite::dtype_of;
  static const std::map<std::string, sylvite_dtype> types = {{"F16", dtype_of<sylvite::Float16>},
                                                             {"BF16", dtype_of<sylvite::BFloat16>},
                                                             {"F32", dtype_of<float>},
                                                             {"F64", dtype_of<double>},
                                                             {"U8", dtype_of<std::uint8_t>},
                                                             {"I8", dtype_of<std::int8_t>},
                                                             {"I32", dtype_of<std::int32_t>},
                                                             {"I64", dtype_of<std::int64_t>}};
  const auto type = types.find(entry.at("dtype"));
  if (type == types.end())
    throw std::runtime_error("a tensor has the type " + entry.at("dtype").dump());
  const std::vector<std::size_t> shape = entry.at("shape");
  const std::size_t begin = entry.at("data_offsets").at(0), end = entry.at("data_offsets").at(1);
  double bytes = type->second.bits / 8.0;
  for (const std::size_t size : shape) bytes *= static_cast<double>(size);
  if (begin > end || end > data.size() || bytes != static_cast<double>(end - begin)) {
    throw std::runtime_error("a tensor's data is cut short, or does not fit its shape");
  }
  return {data.data() + begin, type->second, shape};
}

}  // namespace

// The file is the header's length in 8 bytes, the header as JSON, and then the tensors' data.
Safetensors::Safetensors(const std::filesystem::path& file) {
  const std::size_t size = std::filesystem::file_size(file);
  std::uint64_t header_size = 0;
  if (size >= sizeof header_size) mapping_ = map_whole(file, size);
  try {
    if (!mapping_) throw std::runtime_error("it is too short");
    std::string_view rest(static_cast<const char*>(mapping_.get()), size);
    std::memcpy(&header_size, rest.data(), sizeof header_size);
    rest.remove_prefix(sizeof header_size);
    if (header_size > rest.size()) throw std::runtime_error("it is shorter than its header");
    const nlohmann::json header = nlohmann::json::parse(rest.substr(0, header_size));
    for (const auto& [name, entry] : header.items()) {
      if (name != "__metadata__") weights_.emplace(name, view_of(entry, rest.substr(header_size)));
    }
  } catch (const std::exception& error) {
    throw std::runtime_error("cannot read " + file.string() + " as safetensors: " + error.what());
  }
}

}  // namespace example
