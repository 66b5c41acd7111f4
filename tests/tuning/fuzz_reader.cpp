// Gives each input to the build's reader of tuning results, and holds its verdict to a second
// reading. The reader runs in CMake, so libFuzzer is steered by the verdicts and not by its code.
#include <openssl/sha.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <vector>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace {

using nlohmann::json;
using Lines = std::vector<std::string>;

constexpr std::array kFields{"operator", "dtype", "isa",  "shape",    "options",
                             "variant",  "form",  "tile", "settings", "algorithms"};

// libFuzzer keeps an input that sets one of these for the first time.
__attribute__((used, section("__libfuzzer_extra_counters"))) std::uint8_t kinds_seen[1 << 14];

void note_kind(const std::string& kind) {
  kinds_seen[std::hash<std::string>{}(kind) % std::size(kinds_seen)] = 1;
}

// The reader allows any encoding in fields that it does not read, so this hides all but ASCII.
json read_json(std::string text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::ranges::replace_if(text, [](unsigned char c) { return c > 127; }, '\x7F');
  std::ranges::replace(text, '\0', '\1');  // Which the parser would take for the end.
  static const std::regex surrogate(R"(\\u[dD])");
  return json::parse(std::regex_replace(text, surrogate, R"(\u1)"), nullptr, false);
}

std::string text_of(const json& file, const char* field) {
  return file.contains(field) && file[field].is_string() ? file[field].get<std::string>() : "?";
}

std::string check_of(const json& file) {
  std::string recipe;
  for (const char* field : kFields) recipe += text_of(file, field) + '\n';
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(recipe.data()), recipe.size(), digest.data());
  std::ostringstream hex;
  for (int i = 0; i < 8; ++i) hex << std::hex << std::setfill('0') << std::setw(2) << +digest[i];
  return hex.str();
}

class Verdict {
 public:
  explicit Verdict(const std::string& text) {
    const auto path =
        std::filesystem::temp_directory_path() / ("sylvite_fuzz_" + std::to_string(getpid()));
    std::ofstream(path, std::ios::binary) << text;
    std::ostringstream command;
    command << "timeout 20 " << std::quoted(SYLVITE_CMAKE) << " -DFILES=" << path << " -P "
            << std::quoted(SYLVITE_TUNING_TESTS "/verdict.cmake") << " 2>&1";
    FILE* const reader = popen(command.str().c_str(), "r");
    require(reader != nullptr, "CMake starts");
    while (std::feof(reader) == 0) {  // libFuzzer's alarm may interrupt a read.
      if (const int c = std::fgetc(reader); c != EOF) printed_ += static_cast<char>(c);
    }
    const int status = pclose(reader);
    std::filesystem::remove(path);
    require(status == 0, "the reader ends, and without an error");
  }

  [[nodiscard]] Lines lines() const { return split(printed_, '\n'); }

  void require(bool holds, const char* property) const {
    if (holds) return;
    std::cerr << "It is not so that " << property << ". The reader said:\n" << printed_;
    std::abort();
  }

  static Lines split(const std::string& text, char separator) {
    Lines parts;
    std::istringstream stream(text);
    for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
    return parts;
  }

 private:
  std::string printed_;
};

void check_refusal(const Verdict& verdict, const std::string& text) {
  static const std::regex plain("left out: (it|its|in its) [ -~]+"), value(R"(is ".*"|for .*|\d+)");
  const Lines lines = verdict.lines();
  verdict.require(lines.size() == 1 && std::regex_match(lines[0], plain), "one line gives a cause");
  const auto says = [&](const std::string& cause) {
    return lines[0].starts_with("left out: " + cause);
  };
  const json file = read_json(text);
  if (says("it is damaged: it is not JSON")) {
    const auto levels = std::ranges::count(text, '[') + std::ranges::count(text, '{');
    verdict.require(file.is_discarded() || levels > 16, "the JSON is bad");
  } else if (says("it is damaged or was edited")) {
    verdict.require(text_of(file, "check") != check_of(file), "the check is wrong");
  }
  note_kind(std::regex_replace(lines[0], value, ""));
}

void check_acceptance(const Verdict& verdict, const json& file) {
  const Lines lines = verdict.lines();
  verdict.require(lines.size() == kFields.size() + 3, "no field has a line break");
  verdict.require(file.contains("format") && file["format"] == 1, "this is JSON of format 1");
  verdict.require(text_of(file, "check") == check_of(file), "the check is right");
  for (std::size_t i = 0; i < kFields.size(); ++i) {
    verdict.require(lines[i + 1] == text_of(file, kFields[i]), "each field is as the file has it");
  }

  static const std::regex argument(
      R"(-[gp]|[a-z_]+|plugins/libautoschedule_(mullapudi2016|li2018|adams2019|anderson2021)\.so|)"
      R"((variant|form|type|second_type|target|autoscheduler|estimated)=[-\w]+|)"
      R"((tile_rows|tile_vectors|vector_bytes|prefetch_distance|part_steps)=\d{1,4}|)"
      R"(autoscheduler\.parallelism=\d{1,10})");
  std::set<std::string> keys;
  for (const std::string& word : Verdict::split(lines[kFields.size() + 1], ';')) {
    verdict.require(std::regex_match(word, argument), "the generator knows each argument");
    verdict.require(keys.insert(word.substr(0, word.find('='))).second, "none overrides another");
  }
  static const std::regex row(
      R"(TunedKernel\{\{("\w*", ){3}Isa::\w+(, \w+){5}\}, "\w+", \w+, )"
      R"(kCall<((\d{1,10},){1,16}kEndOfShape,?){1,2}[\w,]*>, (true|false), &\w+\},)");
  verdict.require(std::regex_match(lines.back(), row), "the table's row is plain words");
  const auto field = [&](const char* name) { return text_of(file, name); };
  note_kind(field("dtype") + field("isa") + field("variant") + field("form") + field("algorithms"));
  note_kind(field("variant") + field("tile"));
}

const std::vector<json>& samples() {
  static const std::vector<json> all = [] {
    const std::filesystem::directory_iterator folder(SYLVITE_TUNING_TESTS "/results");
    std::vector<json> files;
    for (const auto& entry : folder) files.push_back(json::parse(std::ifstream(entry.path())));
    std::ranges::sort(files);  // So that a seed means the same on any file system.
    return files;
  }();
  return all;
}

// Words that no sample has, for each of kFields.
const std::array<Lines, kFields.size()> kWords{{
    {"convert", "matmul_cuda"},
    {"bf16", "f64", "i8", "i32"},
    {"avx2", "avx512", "avx512_dot"},
    {"7", "2x3x4,5x4x6", "1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1"},
    {"mode=max", "mode=sum", "dim=1 reverse"},
    {"streaming", "dot", "direct", "rows", "vectors", "max", "totals"},
    {"pairs", "quads", "complex", "off"},
    {"8x1", "4096x1"},
    {"type=float64",
     "autoscheduler=Anderson2021 autoscheduler.parallelism=9 estimated=96x1x48x1x1x0",
     "autoscheduler=Li2018 autoscheduler.parallelism=2 estimated=40x100x1x9",
     "autoscheduler=Adams2019 autoscheduler.parallelism=2 estimated=48x100x1"},
    {"halide-20.0.0 revision-1"},
}};
const Lines kNumbers{"0", "1", "2", "4", "8", "16", "64", "256", "2147483647", "2147483648"};
const Lines kSyntax{{'\0'}, ";",  "[",  "]",       "\n",      "\\",
                    "\"",   "${", "$<", "@",       " ",       "-NOTFOUND",
                    "/**/", ",",  "x1", "\\u0000", "\\udc00", "\xEF\xBB\xBF"};

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  std::string mutate(const std::string& text) {
    json file = read_json(text);
    // Most changes of bytes spoil a file for good.
    const bool start_again = !file.is_object() || text_of(file, "check") != check_of(file);
    if (below(start_again ? 8 : 5) == 0) return change_bytes(text);
    if (start_again) file = pick(samples());
    do change_field(file);
    while (below(3) == 0);
    file["check"] = check_of(file);
    return file.dump(below(2) == 0 ? -1 : 2, ' ', false, json::error_handler_t::replace);
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  template <class T>
  const T& pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  std::string change_bytes(std::string text) {
    const std::size_t size = text.size(), at = below(size + 1);
    if (below(2) == 0) {
      const std::string& piece = pick(kSyntax);
      for (std::size_t n = below(8) == 0 ? below(3000) : 1; n > 0; --n) text.insert(at, piece);
      return text;
    }
    text.resize(size + 32);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(text.data()), size, text.size()));
    return text;
  }

  std::string change_number(std::string text) {
    const std::size_t at = text.find_first_of("0123456789", below(text.size() + 1));
    if (at == std::string::npos) return text;
    return text.replace(at, text.find_first_not_of("0123456789", at) - at, pick(kNumbers));
  }

  void change_field(json& file) {
    const std::size_t i = below(kFields.size());
    const std::string old = text_of(file, kFields[i]);
    json& field = file[kFields[i]];
    switch (below(8)) {
      case 0:
        field = pick(samples())[kFields[i]];
        break;
      case 1:
      case 2:
        field = pick(kWords[i]);
        break;
      case 3:
        field = old + ' ' + pick(kWords[i]);
        break;
      case 4:
      case 5:
        field = change_number(old);
        break;
      case 6:
        field = change_bytes(old);
        break;
      default:
        const std::vector<json> others{nullptr,         true, 1, 1.5, "1", json::array({old}),
                                       change_bytes("")};
        file[pick(Lines{"format", "measured", kFields[i]})] = pick(others);
    }
  }

  std::mt19937 random_;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  const Verdict verdict(text);
  const Lines lines = verdict.lines();
  if (!lines.empty() && lines[0] == "accepted") {
    check_acceptance(verdict, read_json(text));
  } else {
    check_refusal(verdict, text);
  }
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  return Mutator(seed).mutate({data, data + size}).copy(reinterpret_cast<char*>(data), most);
}
