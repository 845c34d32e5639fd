#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>
#include <ATen/ops/from_blob.h>
#include <algorithm>
#include <any>
#include <cstdio>
#include <deque>
#include <future>
#include <list>
#include <locale>
#include <memory_resource>
#include <mutex>
#include <ranges>
#include <sstream>
#include <stop_token>
#include <system_error>
#include <unordered_set>
#include <variant>
using at::Tensor;
namespace {
thread_local const Tensor* input;
Tensor call(const std::string& name) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), "").typed<Tensor(const Tensor&)>().call(*input);
}

struct Pooled {
  std::string name;
  explicit Pooled(const char* n) : name(n) {}
  static void* operator new(size_t n) { input->sinh(); return ::operator new(n); }
};
Tensor op_make_unique_new(const Tensor& x) {
  input = &x;
  call(std::make_unique<Pooled>("aten::neg")->name);
  return x;
}

struct Counted : c10::intrusive_ptr_target {
  std::string name;
  explicit Counted(std::string n) : name(n) {}
  static void operator delete(void* p) { input->cosh(); ::operator delete(p); }
};
Tensor op_make_intrusive_delete(const Tensor& x) {
  input = &x;
  call(c10::make_intrusive<Counted>("aten::neg")->name);
  return x;
}

struct Step {
  std::string name;
  explicit Step(const char* n) : name(n) {}
  Step(Step&& o) noexcept : name(o.name) { input->tan(); }
};
Tensor op_emplace_growth(const Tensor& x) {
  input = &x;
  std::vector<Step> steps; steps.emplace_back("aten::neg"); steps.emplace_back("aten::neg"); call(steps[0].name);
  return x;
}

void note_allocation() { input->tanh(); }
template <class T> struct Tracking {
  using value_type = T;
  Tracking() = default;
  template <class U> Tracking(const Tracking<U>&) {}
  T* allocate(size_t n) { note_allocation(); return std::allocator<T>().allocate(n); }
  void deallocate(T* p, size_t n) { std::allocator<T>().deallocate(p, n); }
  bool operator==(const Tracking&) const = default;
};
struct Entry { std::string name; explicit Entry(const char* n) : name(n) {} };
Tensor op_emplace_allocator(const Tensor& x) {
  input = &x;
  std::list<Entry, Tracking<Entry>> entries; entries.emplace_back("aten::neg"); call(entries.front().name);
  return x;
}

struct Layer {
  std::string name;
  explicit Layer(const std::string& n) : name(n) {}
  Layer(const char* n, int = 0) : name(n) { input->asin(); }
};
Tensor op_make_shared_overload(const Tensor& x) {
  input = &x;
  call(std::make_shared<Layer>("aten::neg")->name);
  return x;
}

struct Aware {
  using allocator_type = std::pmr::polymorphic_allocator<>;
  std::string name;
  explicit Aware(const char* n) : name(n) {}
  Aware(const char* n, const allocator_type&) : name(n) { input->acos(); }
};
Tensor op_uses_allocator(const Tensor& x) {
  input = &x;
  std::pmr::deque<Aware> items; items.emplace_back("aten::neg"); call(items[0].name);
  return x;
}

struct Resource : std::pmr::memory_resource {
  void* do_allocate(size_t n, size_t) override { input->atan(); return ::operator new(n); }
  void do_deallocate(void* p, size_t, size_t) override { ::operator delete(p); }
  bool do_is_equal(const memory_resource&) const noexcept override { return true; }
};
Tensor op_memory_resource(const Tensor& x) {
  input = &x;
  Resource r; std::pmr::monotonic_buffer_resource buffer(&r); (void)buffer.allocate(8);
  return x;
}

struct Sink : std::streambuf { int overflow(int c) override { input->asinh(); return c; } };
Sink sink;
std::ostream log_stream(&sink);
Tensor op_global_streambuf(const Tensor& x) {
  input = &x;
  log_stream << 'a';
  return x;
}

struct Category : std::error_category {
  const char* name() const noexcept override { return "lc"; }
  std::string message(int) const override { input->acosh(); return ""; }
};
constinit const Category category{};
Tensor op_error_category(const Tensor& x) {
  input = &x;
  std::system_error error(1, category);
  return x;
}

struct Comma : std::numpunct<char> { char do_decimal_point() const override { input->atanh(); return ','; } };
Tensor op_locale_facet(const Tensor& x) {
  input = &x;
  std::ostringstream out; out.imbue(std::locale(out.getloc(), new Comma)); out << 1.5;
  return x;
}

void on_event(std::ios_base::event, std::ios_base&, int) { input->erf(); }
Tensor op_stream_callback(const Tensor& x) {
  input = &x;
  std::ostringstream out; out.register_callback(on_event, 0);
  return x;
}

ssize_t write_cookie(void*, const char*, size_t n) { input->erfc(); return n; }
const cookie_io_functions_t cookie_functions{.write = write_cookie};
Tensor op_cookie_file(const Tensor& x) {
  input = &x;
  FILE* f = fopencookie(nullptr, "w", cookie_functions); fputs("a", f); fclose(f);
  return x;
}

struct Boxed { Boxed() = default; Boxed(Boxed&&) = default; Boxed(const Boxed&) { input->erfinv(); } };
Tensor op_any_copy(const Tensor& x) {
  input = &x;
  std::any a = Boxed(); std::any b = a;
  return x;
}

struct Functor { Functor() = default; Functor(Functor&&) = default; Functor(const Functor&) { input->lgamma(); } void operator()() const {} };
Tensor op_function_copy(const Tensor& x) {
  input = &x;
  std::function<void()> a = Functor(); auto b = a;
  return x;
}

struct Alternative { Alternative& operator=(const Alternative&) { input->digamma(); return *this; } };
Tensor op_variant_assignment(const Tensor& x) {
  input = &x;
  std::variant<int, Alternative> a(std::in_place_index<1>), b(std::in_place_index<1>); a = b;
  return x;
}

struct Lazy { operator int() const { input->i0(); return 1; } };
Tensor op_function_result_conversion(const Tensor& x) {
  input = &x;
  std::function<int()> f = [] { return Lazy{}; }; f();
  return x;
}

struct Wrapped { Wrapped(int) { input->sinc(); } };
void takes_wrapped(Wrapped) {}
Tensor op_function_argument_conversion(const Tensor& x) {
  input = &x;
  std::function<void(int)> f = takes_wrapped; f(1);
  return x;
}

struct Failure { Failure() = default; Failure(const Failure&) { input->log2(); } };
Tensor op_nested_exception(const Tensor& x) {
  input = &x;
  const Failure f; try { std::throw_with_nested(f); } catch (...) {}
  return x;
}

struct Job { void run() { input->log10(); } };
Tensor op_deferred_async(const Tensor& x) {
  input = &x;
  std::async(std::launch::deferred, &Job::run, Job{}).get();
  return x;
}

struct OnStop { void operator()() const { input->log1p(); } };
Tensor op_stop_callback(const Tensor& x) {
  input = &x;
  std::stop_source source; std::stop_callback callback(source.get_token(), OnStop{}); source.request_stop();
  return x;
}

struct Deleter { void operator()(int* p) const { input->exp2(); delete p; } };
Tensor op_shared_deleter(const Tensor& x) {
  input = &x;
  std::shared_ptr<void> p(std::unique_ptr<int, Deleter>(new int));
  return x;
}

void close_handle(int*) { input->expm1(); }
using Closer = std::integral_constant<decltype(&close_handle), &close_handle>;
Tensor op_unique_deleter_function(const Tensor& x) {
  input = &x;
  int n; std::unique_ptr<int, Closer> p(&n);
  return x;
}

enum class Key { a };
}  // namespace
template <> struct std::hash<Key> { size_t operator()(Key) const { input->frac(); return 0; } };
namespace {
Tensor op_hash_specialization(const Tensor& x) {
  input = &x;
  std::unordered_set<Key> keys{Key::a};
  return x;
}

struct Described {};
std::ostream& operator<<(std::ostream& out, const Described&) { input->trunc(); return out; }
Tensor op_check_message(const Tensor& x) {
  input = &x;
  try { TORCH_CHECK(x.dim() < 0, "bad ", Described{}); } catch (const c10::Error&) {}
  return x;
}

struct Releases : c10::intrusive_ptr_target { void release_resources() override { input->ceil(); } };
Tensor op_release_resources(const Tensor& x) {
  input = &x;
  auto p = c10::make_intrusive<Releases>(); c10::weak_intrusive_ptr<Releases> weak(p); p.reset();
  return x;
}

struct Allocator : c10::Allocator {
  c10::DataPtr allocate(size_t) override { input->floor(); return {}; }
  void copy_data(void*, const void*, size_t) const override {}
};
Tensor op_storage_allocator(const Tensor& x) {
  input = &x;
  static Allocator allocator; c10::Storage storage(c10::Storage::use_byte_size_t(), 0, &allocator);
  return x;
}

struct Gate { void lock() {} bool try_lock() { return true; } void unlock() { input->round(); } };
Tensor op_scoped_lock(const Tensor& x) {
  input = &x;
  Gate gate; std::mutex mutex; std::scoped_lock lock(gate, mutex);
  return x;
}

struct Swapped { int n; friend void swap(Swapped&, Swapped&) { input->rsqrt(); } };
Tensor op_ranges_swap(const Tensor& x) {
  input = &x;
  Swapped items[2]{}; std::ranges::reverse(items);
  return x;
}

struct Element { Element() { input->reciprocal(); } };
Tensor op_type_meta_constructor(const Tensor& x) {
  input = &x;
  alignas(Element) char raw[sizeof(Element)]; auto construct = &caffe2::detail::_PlacementNew<Element>; construct(raw, 1);
  return x;
}

// Names the same functions outright, so that none of their uses is left unexplained.
Tensor op_written_out(const Tensor& x) {
  input = &x;
  delete new Pooled("aten::neg");
  Counted::operator delete(nullptr);
  Step s1("aten::neg"); Step s2(std::move(s1));
  note_allocation();
  Layer layer("aten::neg", 1);
  Aware aware("aten::neg", {});
  Boxed b1; Boxed b2(b1);
  Functor f1; Functor f2(f1);
  Alternative a1; a1 = a1;
  (void)int(Lazy{});
  Wrapped w(1);
  Failure e1; Failure e2(e1);
  Job{}.run();
  OnStop{}();
  Deleter{}(nullptr);
  close_handle(nullptr);
  std::hash<Key>{}(Key::a);
  std::ostringstream o; o << Described{};
  Gate{}.unlock();
  Swapped w1{}; swap(w1, w1);
  Element element;
  return x;
}
}  // namespace

TORCH_LIBRARY(lc, m) {
  m.def("make_unique_new", op_make_unique_new);
  m.def("make_intrusive_delete", op_make_intrusive_delete);
  m.def("emplace_growth", op_emplace_growth);
  m.def("emplace_allocator", op_emplace_allocator);
  m.def("make_shared_overload", op_make_shared_overload);
  m.def("uses_allocator", op_uses_allocator);
  m.def("memory_resource", op_memory_resource);
  m.def("global_streambuf", op_global_streambuf);
  m.def("error_category", op_error_category);
  m.def("locale_facet", op_locale_facet);
  m.def("stream_callback", op_stream_callback);
  m.def("cookie_file", op_cookie_file);
  m.def("any_copy", op_any_copy);
  m.def("function_copy", op_function_copy);
  m.def("variant_assignment", op_variant_assignment);
  m.def("function_result_conversion", op_function_result_conversion);
  m.def("function_argument_conversion", op_function_argument_conversion);
  m.def("nested_exception", op_nested_exception);
  m.def("deferred_async", op_deferred_async);
  m.def("stop_callback", op_stop_callback);
  m.def("shared_deleter", op_shared_deleter);
  m.def("unique_deleter_function", op_unique_deleter_function);
  m.def("hash_specialization", op_hash_specialization);
  m.def("check_message", op_check_message);
  m.def("release_resources", op_release_resources);
  m.def("storage_allocator", op_storage_allocator);
  m.def("scoped_lock", op_scoped_lock);
  m.def("ranges_swap", op_ranges_swap);
  m.def("type_meta_constructor", op_type_meta_constructor);
  m.def("written_out", op_written_out);
}
