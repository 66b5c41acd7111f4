// Goes into the archive that the operators' tests link. The linker's --wrap sends each call of a
// kernel through a thunk here, which sets the kernel's flag. At exit, the names of the kernels that
// ran are added to the file that SYLVITE_KERNEL_LOG names, if it is set.
#include <cstdio>
#include <cstdlib>
#include <string>

// A thunk leaves the registers and the stack alone, so the same one serves every signature. C++
// cannot express that.
// clang-format off
#ifdef __aarch64__  // A call may always overwrite x16 and x17.
#define SET_AND_JUMP(flag, to) \
  "adrp x16, " #flag "\n mov w17, 1\n strb w17, [x16, :lo12:" #flag "]\n b " #to "\n"
#else
#define SET_AND_JUMP(flag, to) "movb $1, " #flag "(%rip)\n jmp " #to "@PLT\n"
#endif
#define THUNK(entry, flag)                \
  asm(".pushsection .text\n"              \
      ".balign 4\n"                       \
      ".globl __wrap_" #entry "\n"        \
      "__wrap_" #entry ":\n"              \
      SET_AND_JUMP(flag, __real_##entry)  \
      ".popsection");
// clang-format on

#define KERNEL(name)                                     \
  [[gnu::visibility("hidden")]] bool ran_##name = false; \
  THUNK(name, ran_##name) THUNK(name##_argv, ran_##name)
extern "C" {
#include "kernels.inc"
}
#undef KERNEL

namespace {

[[gnu::destructor]] void log_kernels_that_ran() {
  const char* path = std::getenv("SYLVITE_KERNEL_LOG");
  if (path == nullptr) return;

  std::string names;
#define KERNEL(name) names += ran_##name ? #name "\n" : "";
#include "kernels.inc"

  // Tests run side by side, so each appends in a single write.
  std::FILE* log = std::fopen(path, "a");
  if (log == nullptr) return std::perror(path);
  std::setvbuf(log, nullptr, _IONBF, 0);
  std::fwrite(names.data(), 1, names.size(), log);
  std::fclose(log);
}

}  // namespace
