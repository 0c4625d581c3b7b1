"""The analyzer needs neither the recorder, nor libdrm, nor Linux. scripts/cross-test.sh builds and runs it so."""
import re

import built
import harness
from harness import SOURCE

ANALYZER = ("base", "engine", "format", "analyzer", "generated")
DEPENDENCIES = r"XML_|XXH|ZSTD_|csv_|protobuf_c_|uuid_|deflate|crc32|gz"
# Helpers of the compiler, and what glibc's headers turn standard macros and functions into.
INTERNALS = r"_GLOBAL_OFFSET_TABLE_|__(cpu_|ctype_|errno_|stack_chk|aarch64_|sched_cpucount|[a-z]+[dst][fi]\d?$)"
POSIX = """
    abs access acos aligned_alloc alphasort asin atan atan2 bsearch calloc cbrt ceil clearerr clock_gettime close
    closedir cos dup erf erfc exp exp2 expm1 fabs fchmod fclose fcntl fdopen feof ferror fflush fgetc fgets fileno
    flockfile floor fma fmax fmemopen fmin fmod fopen fprintf fputc fputs fread free frexp fseeko fstat fstatat fsync
    ftello ftruncate funlockfile fwrite getenv getline getpid gmtime_r isatty ldexp link llround log log10 log1p log2
    lround lseek lstat malloc memchr memcmp memcpy memmove memset mkdir mkstemp mmap munmap nextafter open
    open_memstream openat opendir optarg opterr optind optopt poll posix_memalign pow pread printf
    pthread_attr_destroy pthread_attr_init pthread_attr_setstacksize pthread_cond_broadcast pthread_cond_destroy
    pthread_cond_init pthread_cond_signal pthread_cond_wait pthread_create pthread_join pthread_mutex_destroy
    pthread_mutex_init pthread_mutex_lock pthread_mutex_unlock pthread_mutexattr_destroy pthread_mutexattr_init
    pthread_mutexattr_settype pthread_sigmask putc putchar puts pwrite qsort read readdir readlink realloc realpath
    rename rint round scandir setvbuf sigaction signal sin snprintf sprintf sqrt sscanf stat stderr stdin stdout
    stpcpy strcasecmp strcat strchr strcmp strcpy strcspn strdup strerror strftime strlen strncasecmp strncmp strncpy
    strndup strnlen strpbrk strrchr strspn strstr strtod strtok_r strtol strtoll strtoul strtoull sysconf tan tolower
    toupper trunc umask unlink vfprintf vsnprintf write
""".split()
MACOS_AND_BSD = """
    asprintf bcmp getopt_long memmem mkostemp strcasestr strsep vasprintf
""".split()
ONLY_WHERE_DECLARED = ["mallopt", "sched_getaffinity"]


def as_written(symbol):
    """Undoes glibc's renaming for large files, fortification and C99's scanf."""
    return re.sub(r"^__(isoc\d+_)?|64|(_chk|_2)$", "", symbol)


class Analyzer(harness.Case):
    @built.plain_build_only
    def test_it_calls_only_what_macos_and_the_bsds_have_too(self):
        commands = [SOURCE / f"cli/commands/{name}.c" for name in ("devices", "record", "mark", "control", "simulate")]
        program = set(built.objects("cli")) - {built.compiled().get(path) for path in commands}
        needed = built.needed_by(built.objects(*ANALYZER))
        needed |= {name for name in built.needed_by(program) if not name.startswith(("cli_", "oatrace_"))}
        system = {as_written(name) for name in needed if not re.match(f"{DEPENDENCIES}|{INTERNALS}", name)}
        self.assertIn("pread", system)
        self.assertEqual(system - {*POSIX, *MACOS_AND_BSD, *ONLY_WHERE_DECLARED}, set())

    def test_it_defines_all_that_its_headers_declare(self):
        headers = [path for path in built.ALL_HEADERS if path.name not in built.RECORDER_HEADERS]
        defined = built.symbols("-g", "--defined-only", *built.objects(*ANALYZER))
        self.assertEqual(built.declared_in(headers) - defined, set())

    @built.plain_build_only
    def test_it_is_configured_without_libdrm_and_installs_no_header_of_the_recorder(self):
        self.run_program("cmake", "-S", SOURCE, "-B", "build", "-DOATRACE_RECORDER=OFF", env={"CC": built.CC})
        self.assertNotIn("libdrm", (self.dir / "build/compile_commands.json").read_text())
        self.assertNotRegex((self.dir / "build/CMakeCache.txt").read_text(), "(?m)^DRM_")
        self.assertNotIn("drm", (self.dir / "build/packaging/oatrace.pc").read_text())
        self.run_program("cmake", "--install", "build", "--prefix", "prefix", "--component", "headers")
        installed = list((self.dir / "prefix/include/oatrace").iterdir())
        self.assertEqual({path.name for path in built.ALL_HEADERS} - {path.name for path in installed},
                         built.RECORDER_HEADERS)
        self.run_program(built.CC, "-fsyntax-only", "-Iprefix/include", *installed)


if __name__ == "__main__":
    harness.main()
