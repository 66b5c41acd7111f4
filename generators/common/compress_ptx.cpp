// A program of the build, run on each CUDA kernel just after Halide has made it. Halide embeds the
// PTX as text among the object's constants, and has no hook to change that. So this overwrites it
// with its compressed form, and closes the gap. Its first line gains the kernel's name.
//
//   <program> OBJECT PTX
#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <regex>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "protocol/compressed_ptx.h"

namespace {

using namespace sylvite::protocol;

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

// The driver needs neither comments nor indents. The lines stay, so that its messages find them.
std::string without_layout(const std::string& ptx) {
  const std::string bare = std::regex_replace(ptx, std::regex("[ \t]*//.*"), "");
  return std::regex_replace(bare, std::regex("([\n, ])[ \t]+"), "$1");
}

struct Repeat {
  std::size_t length = 0, distance = 0;
};

// For each place, the longest repeat among the latest places that start with the same bytes.
std::vector<Repeat> find_repeats(std::string_view text) {
  constexpr std::size_t kPlacesTried = 128;
  std::unordered_map<std::string_view, std::vector<std::size_t>> places;
  std::vector<Repeat> repeats(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view ahead = text.substr(at, kLongestRepeat);
    std::vector<std::size_t>& earlier = places[ahead.substr(0, kShortestRepeat)];
    for (const std::size_t from : std::span(earlier).last(std::min(earlier.size(), kPlacesTried))) {
      const std::size_t same = std::ranges::mismatch(ahead, text.substr(from)).in1 - ahead.begin();
      if (same >= repeats[at].length && at - from <= kFarthestRepeat) {
        repeats[at] = {same, at - from};
      }
    }
    earlier.push_back(at);
  }
  return repeats;
}

std::string compress(std::string_view text) {
  // From the end, cuts each repeat to the length that leaves the fewest bytes. 1 is no repeat.
  std::vector<Repeat> repeats = find_repeats(text);
  std::vector<std::size_t> bytes_from(text.size() + 1);
  for (std::size_t at = text.size(); at-- > 0;) {
    const std::size_t longest = std::exchange(repeats[at].length, 1);
    bytes_from[at] = 1 + bytes_from[at + 1];
    for (std::size_t length = kShortestRepeat; length <= longest; ++length) {
      if (3 + bytes_from[at + length] > bytes_from[at]) continue;
      bytes_from[at] = 3 + bytes_from[at + length];
      repeats[at].length = length;
    }
  }
  std::string compressed;
  for (std::size_t at = 0; at < text.size(); at += repeats[at].length) {
    const auto [length, distance] = repeats[at];
    if (length == 1) {
      compressed += text[at];
    } else {
      compressed += {static_cast<char>(kRepeatMark + length - kShortestRepeat),
                     static_cast<char>(distance % 256), static_cast<char>(distance / 256)};
    }
  }
  return compressed + '\0';
}

template <class Entry>
std::span<Entry> entries(std::string& object, const Elf64_Shdr& section) {
  return {reinterpret_cast<Entry*>(&object.at(section.sh_offset)), section.sh_size / sizeof(Entry)};
}

// Takes up to `unused` bytes, from `position` in the file, out of the section that holds them. What
// follows them in the section moves down, with every symbol and relocation that refers to it.
void close_gap(std::string& object, std::size_t position, std::size_t unused) {
  require(object.starts_with(ELFMAG) && object.at(EI_CLASS) == ELFCLASS64, "it is not 64-bit ELF");
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(object.data());
  const std::span sections(reinterpret_cast<Elf64_Shdr*>(&object.at(header.e_shoff)),
                           header.e_shnum);
  const auto holder = std::ranges::find_if(sections, [&](const Elf64_Shdr& section) {
    return section.sh_type == SHT_PROGBITS && position - section.sh_offset < section.sh_size;
  });
  require(holder != sections.end(), "no section holds the PTX");
  const std::size_t index = holder - sections.begin();

  // A relocation that is relative to an instruction points a few bytes before its target, so the
  // gap stops short of what follows. Its size keeps that aligned.
  constexpr std::size_t kMargin = 16;
  const std::size_t step = std::max<std::size_t>(holder->sh_addralign, 1);
  const std::size_t size = (unused - std::min(unused, kMargin)) / step * step;
  const auto start = static_cast<std::int64_t>(position - holder->sh_offset);
  const auto move = [&](auto& offset) {
    if (static_cast<std::int64_t>(offset) < start) return;
    require(static_cast<std::size_t>(offset - start) >= size, "something points into the PTX");
    offset -= size;
  };

  for (const Elf64_Shdr& section : sections) {
    require(section.sh_type != SHT_REL, "it has relocations without addends");
    if (section.sh_type == SHT_SYMTAB) {
      for (Elf64_Sym& symbol : entries<Elf64_Sym>(object, section)) {
        if (symbol.st_shndx == index) move(symbol.st_value);
      }
    } else if (section.sh_type == SHT_RELA) {
      const auto symbols = entries<Elf64_Sym>(object, sections[section.sh_link]);
      for (Elf64_Rela& relocation : entries<Elf64_Rela>(object, section)) {
        const Elf64_Sym& target = symbols[ELF64_R_SYM(relocation.r_info)];
        if (section.sh_info == index) move(relocation.r_offset);
        if (target.st_shndx == index && ELF64_ST_TYPE(target.st_info) == STT_SECTION) {
          move(relocation.r_addend);
        }
      }
    }
  }
  const auto rest = entries<char>(object, *holder).subspan(start);
  std::shift_left(rest.begin(), rest.end(), static_cast<std::ptrdiff_t>(size));
  holder->sh_size -= size;
}

void compress_in(const std::string& object_path, const std::string& ptx_path) {
  if (!std::filesystem::exists(ptx_path)) return;  // An extern stage has no code of its own.
  std::string ptx = read_file(ptx_path);
  require(ptx.ends_with('\n'), "its PTX file is cut short");
  ptx.pop_back();  // Halide ends the file with a line break that the object does not have.

  const std::string named = std::string(kBeforeName) +
                            std::filesystem::path(ptx_path).stem().string() + without_layout(ptx);
  const std::string compressed = compress(named);
  require(std::ranges::all_of(ptx, [](unsigned char byte) { return byte < kRepeatMark; }),
          "its PTX is not ASCII");
  require(expand_ptx(compressed.c_str()) == named, "its PTX does not expand to what it was");
  require(compressed.size() <= ptx.size(), "its PTX does not shrink");

  std::string object = read_file(object_path);
  const std::size_t position = object.find(ptx + '\0');
  require(position != std::string::npos, "it does not hold its PTX as text");
  object.replace(position, compressed.size(), compressed);
  close_gap(object, position + compressed.size(), ptx.size() + 1 - compressed.size());
  require(!(std::ofstream(object_path, std::ios::binary) << object << std::flush).fail(),
          "it cannot be written");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: sylvite_compress_ptx OBJECT PTX\n";
    return 2;
  }
  try {
    compress_in(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << "Cannot compress the PTX in " << argv[1] << ": " << error.what() << '\n';
    return 1;
  }
}
