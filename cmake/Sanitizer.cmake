# Instruments the C++. Generated kernels stay as they are, so the tests fence every buffer as well.
if(SYLVITE_SANITIZER STREQUAL "address")
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  # The merged archive would otherwise register its globals a second time.
  add_compile_options(-fno-sanitize-address-globals-dead-stripping)
  add_link_options(-fsanitize=address,undefined)
elseif(SYLVITE_SANITIZER STREQUAL "thread")
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
elseif(SYLVITE_SANITIZER)
  message(FATAL_ERROR "SYLVITE_SANITIZER is ${SYLVITE_SANITIZER}, but must be address or thread.")
endif()
