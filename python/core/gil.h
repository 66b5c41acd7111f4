// Lets other Python threads run during a call.
#pragma once

#include <nanobind/nanobind.h>

#include <unistd.h>

namespace sylvite::python {

// As nanobind's gil_scoped_release, which aborts the process if a daemon thread outlives Python.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // Python is exiting, and ends this thread by unwinding it, which would free objects without
      // the GIL. It waits for the process to end instead, as Python 3.14's threads do.
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_;
};

}  // namespace sylvite::python
