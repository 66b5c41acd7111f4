// How many of the process's threads are in a call on the CPU. A context with the default number of
// threads takes only its share of the processors, so a busy server runs no more threads than cores.
#pragma once

namespace sylvite::runtime {

// Counts its thread for its lifetime.
class Caller {
 public:
  Caller();
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller();

  static int count();
  // The same, but a thread that is only between two calls gets a moment to come back.
  static int count_once_there_are(int expected);
};

}  // namespace sylvite::runtime
