#include "generator/identifiers.h"

#include <algorithm>
#include <sstream>
#include <unordered_set>

namespace gcevents::manifest {
namespace {

// LTTng allows 255 characters for a provider and an event together.
constexpr std::size_t kMaxWord = 120;

constexpr const char* kKeywords = R"(
  alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
  co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue
  contract_assert decltype default delete do double dynamic_cast else enum explicit export extern false float
  for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private
  protected public register reinterpret_cast requires return short signed sizeof static static_assert
  static_cast struct switch template this thread_local throw true try typedef typeid typename typeof union
  unsigned using virtual void volatile wchar_t while xor xor_eq)";

// Of compilers, C, POSIX, Linux and Win32. A macro that takes arguments does no harm: none of these names
// is followed by a parenthesis.
constexpr const char* kMacros = R"(
  i386 linux unix errno stdin stdout stderr complex imaginary h_errno st_atime st_ctime st_mtime sa_handler
  si_addr si_pid si_status si_uid si_value s6_addr s_addr cdecl far hyper interface near pascal small
  ABSOLUTE ALTERNATE BUFSIZ CALLBACK CONST CREATE DEBUG DELETE DIFFERENCE DOMAIN EOF ERROR FALSE FAR IGNORE IN
  INFINITE INFINITY MAXBYTE MAXDWORD MAXLONG MAXWORD NAN NDEBUG NEAR NOERROR NSIG NULL OPAQUE OPTIONAL OUT
  OVERFLOW PASCAL PURE RELATIVE STRICT SYNCHRONIZE TRANSPARENT TRUE UNDERFLOW UNICODE VOID WEOF WIN32 WINAPI
  WINVER WNOHANG
  E2BIG EACCES EADDRINUSE EADDRNOTAVAIL EAFNOSUPPORT EAGAIN EALREADY EBADF EBADMSG EBUSY ECANCELED ECHILD
  ECONNABORTED ECONNREFUSED ECONNRESET EDEADLK EDESTADDRREQ EDOM EDQUOT EEXIST EFAULT EFBIG EHOSTDOWN
  EHOSTUNREACH EIDRM EILSEQ EINPROGRESS EINTR EINVAL EIO EISCONN EISDIR ELOOP EMFILE EMLINK EMSGSIZE
  ENAMETOOLONG ENETDOWN ENETRESET ENETUNREACH ENFILE ENOBUFS ENODATA ENODEV ENOENT ENOEXEC ENOLCK ENOLINK ENOMEM
  ENOMSG ENOPROTOOPT ENOSPC ENOSR ENOSTR ENOSYS ENOTCONN ENOTDIR ENOTEMPTY ENOTRECOVERABLE ENOTSOCK ENOTSUP
  ENOTTY ENXIO EOPNOTSUPP EOVERFLOW EOWNERDEAD EPERM EPIPE EPROTO EPROTONOSUPPORT EPROTOTYPE ERANGE EROFS
  ESHUTDOWN ESPIPE ESRCH ESTALE ETIME ETIMEDOUT ETXTBSY EWOULDBLOCK EXDEV
  EADV EBADE EBADFD EBADR EBADRQC EBADSLT EBFONT ECHRNG ECOMM EDEADLOCK EDOTDOT EHWPOISON EISNAM EKEYEXPIRED
  EKEYREJECTED EKEYREVOKED EL2HLT EL2NSYNC EL3HLT EL3RST ELIBACC ELIBBAD ELIBEXEC ELIBMAX ELIBSCN ELNRNG
  EMEDIUMTYPE EMULTIHOP ENAVAIL ENOANO ENOCSI ENOKEY ENOMEDIUM ENONET ENOPKG ENOTBLK ENOTNAM ENOTUNIQ
  EPFNOSUPPORT EREMCHG EREMOTE EREMOTEIO ERESTART ERFKILL ESOCKTNOSUPPORT ESRMNT ESTRPIPE ETOOMANYREFS EUCLEAN
  EUNATCH EUSERS EXFULL
  CLOCKS_PER_SEC CSIGNAL L_INCR L_SET L_XTND L_ctermid L_cuserid L_tmpnam NFDBITS NZERO PIPE_BUF P_tmpdir
  TIMER_ABSTIME WCONTINUED WEXITED WNOWAIT WSTOPPED WUNTRACED
  SIGABRT SIGALRM SIGBUS SIGCHLD SIGCONT SIGFPE SIGHUP SIGILL SIGINT SIGIO SIGKILL SIGPIPE SIGPROF SIGQUIT SIGSEGV
  SIGSTOP SIGSYS SIGTERM SIGTRAP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGUSR1 SIGUSR2 SIGWINCH SIGXCPU SIGXFSZ)";

// Whole families of macros, where the name has no lower-case letter.
constexpr std::string_view kMacroPrefixes[] = {
    "ADJ_",     "AF_",      "ATOMIC_",    "CLOCK_",  "CLONE_", "CLOSE_RANGE_", "CREATE_",   "E_",
    "ERROR_",   "EVENT_",   "EXCEPTION_", "EXIT_",   "F_",     "FILE_",        "GCEVENTS_", "GENERIC_",
    "IPPROTO_", "LC_",      "LOCK_",      "M_",      "MADV_",  "MAP_",         "MAX_",      "MEM_",
    "MOD_",     "MSG_",     "NL_",        "NO_",     "O_",     "OPEN_",        "PAGE_",     "PROCESS_",
    "PROT_",    "PTHREAD_", "REG_",       "RENAME_", "S_",     "SCHED_",       "SEEK_",     "SERVICE_",
    "SIG_",     "SO_",      "SOCK_",      "STA_",    "STAP_",  "STATUS_",      "THREAD_",   "TIME_",
    "WAIT_",    "WM_"};
constexpr std::string_view kMacroSuffixes[] = {"_BIT", "_ENDIAN", "_FILENO",  "_MAX", "_MIN",
                                               "_OK",  "_ORDER",  "_SETSIZE", "_VAL", "_WIDTH"};

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsLower(char c) { return c >= 'a' && c <= 'z'; }
bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }

bool IsTaken(const std::string& name) {
  static const auto words = [] {
    std::unordered_set<std::string> set;
    std::istringstream list(std::string(kKeywords) + kMacros);
    for (std::string word; list >> word;) set.insert(word);
    return set;
  }();
  if (words.contains(name) || name.starts_with("SYS_")) return true;
  if (std::ranges::any_of(name, IsLower)) return false;
  return std::ranges::any_of(kMacroPrefixes, [&](std::string_view part) { return name.starts_with(part); }) ||
         std::ranges::any_of(kMacroSuffixes, [&](std::string_view part) { return name.ends_with(part); });
}

}  // namespace

std::string ToWord(std::string_view name) {
  std::string word;
  for (const char c : name) {
    const bool continues_character = (c & 0xC0) == 0x80;
    if (word.size() == kMaxWord) break;
    if (!continues_character) word += IsDigit(c) || IsLower(c) || IsUpper(c) ? c : '_';
  }
  return word.empty() ? "_" : word;
}

std::string ToIdentifier(std::string_view name) {
  const std::string word = ToWord(name);
  return IsDigit(word[0]) ? "_" + word : word;
}

std::string ToCppName(std::string_view name) {
  std::string word = ToWord(name);
  // Two underscores in a row, or one before a capital at the start, are the implementation's.
  word.erase(std::unique(word.begin(), word.end(), [](char a, char b) { return a == '_' && b == '_'; }),
             word.end());
  if (word == "_") return "Unnamed";
  if (word[0] == '_' && IsUpper(word[1])) word.erase(0, 1);
  if (IsDigit(word[0])) word.insert(0, 1, '_');
  return IsTaken(word) && !word.ends_with('_') ? word + '_' : word;
}

NameScope::NameScope(std::initializer_list<const char*> reserved) {
  for (const char* name : reserved) TryClaim(name);
}

std::string NameScope::Claim(const std::string& name) {
  std::string candidate = name;
  while (!TryClaim(candidate)) {
    candidate = name + (name.ends_with('_') ? "" : "_");
    candidate += std::to_string(++last_suffix_[name]);
  }
  return candidate;
}

}  // namespace gcevents::manifest
