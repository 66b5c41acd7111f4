# Compiles SOURCE into the program NAME with nothing but what plain pkg-config says, and runs it.
set(ENV{PKG_CONFIG_PATH} "${PREFIX}/${LIBDIR}/pkgconfig")
execute_process(COMMAND "${PKG_CONFIG}" --cflags --libs sylvite OUTPUT_VARIABLE package_flags
                COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(flags UNIX_COMMAND "${FLAGS} -Wall -Wpedantic -Werror ${package_flags}")

execute_process(COMMAND "${COMPILER}" "${SOURCE}" ${flags} -o "${SCRATCH}/${NAME}"
                COMMAND_ECHO STDOUT COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${SCRATCH}/${NAME}" COMMAND_ERROR_IS_FATAL ANY)
