# Statements, with the tensor `x` in scope.
statement:
  # Functions
  function:
    define: |
      LOCAL void f$(const Tensor& x) { `run` }
      LOCAL void g$(const Tensor& x) { `dead run` }
    use: f$(x);
  remote_function:
    weight: 3
    declare: void f$(const Tensor& x); void f$(const Tensor& x, int);
    remote: |
      void f$(const Tensor& x) { `run` }
      void f$(const Tensor& x, const int) { `dead run` }
    use: f$(x);
  c_function:
    declare: extern "C" void OWN_f$(const Tensor& x);
    remote: extern "C" void OWN_f$(const Tensor& x) { `run` }
    use: OWN_f$(x);
  namespaces:
    define: |
      namespace a$ { LOCAL void pick$(const Tensor& x) { `dead run` } }
      namespace b$ { inline namespace v1 { LOCAL void pick$(const Tensor& x) { `run` } } }
    use: using namespace b$; pick$(x);
  overloads:
    define: |
      LOCAL void f$(const Tensor& x, int) { `dead run` }
      LOCAL void f$(const Tensor& x, double) { `run` }
    use: f$(x, 1.0f);
  argument_dependent:
    define: |
      namespace n$ { struct Tag { friend void visit(Tag, const Tensor& x) { `run` } }; }
      template <class T> void f$(T tag, const Tensor& x) { visit(tag, x); }
    use: f$(n$::Tag{}, x);
  default_argument:
    define: LOCAL void f$(const Tensor& a = `dead value current()`, Tensor b = `value current()`) {}
    use: f$(x);
  remote_default_argument:
    declare: void f$(int, const Tensor& a = `value current()`);
    remote: void f$(int, const Tensor& x) { `run` }
    use: f$(1);
  later_default_argument:
    define: |
      LOCAL void f$(const Tensor&) {}
      LOCAL void f$(const Tensor& = `value current()`);
    use: f$();
  lambda_default_argument: {use: "[](const Tensor& = `value current()`) {}();"}
  template_default_argument:
    define: template <class T> void f$(T, T a = `value current()`) {}
    use: f$(Tensor(x));
  default_callback:
    define: LOCAL void f$(const Tensor& x, const Function& f = `callable`) { f(x); }
    use: f$(x);
  macro:
    define: "#define M$(x) do { `run` } while (0)"
    use: M$(x);
  macro_definitions:
    define: |
      #define M$(name, ...) LOCAL void name##$(const Tensor& x) { __VA_ARGS__ }
      M$(f, `run`) M$(g, `dead run`)
    use: f$(x);
  literal_operator:
    define: LOCAL int operator""_u$(unsigned long long) { Tensor x = current(); `run` return 0; }
    use: (void)(1_u$);

  # Templates
  function_template:
    define: template <class T> void f$(const T& x) { `run` }
    use: f$(x);
  specialisation:
    define: |
      template <class T> void f$(const Tensor& x) { `dead run` }
      template <> inline void f$<int>(const Tensor& x) { `run` }
    use: f$<int>(x);
  explicit_instantiation:
    declare: template <class T> void f$(const T& x);
    remote: |
      template <class T> void f$(const T& x) { `run` }
      template void f$<Tensor>(const Tensor&);
    use: f$<Tensor>(x);
  extern_class_template:
    declare: |
      template <class T> struct S$ { void f(const T& x); void g(const T& x); };
      extern template struct S$<Tensor>;
    remote: |
      template <class T> void S$<T>::f(const T& x) { `run` }
      template <class T> void S$<T>::g(const T& x) { `dead run` }
      template struct S$<Tensor>;
    use: S$<Tensor>().f(x);
  partial_specialisation:
    define: |
      template <class T> struct S$ { static void f(const Tensor& x) { `dead run` } };
      template <class T> struct S$<T*> { static void f(const T& x) { `run` } };
    use: S$<Tensor*>::f(x);
  policy:
    define: |
      struct A$ { static void f(const Tensor& x) { `run` } };
      struct B$ { static void f(const Tensor& x) { `dead run` } };
      template <class P> void f$(const Tensor& x) { P::f(x); }
      LOCAL void g$(const Tensor& x) { f$<B$>(x); }
    use: f$<A$>(x);
  recurring_template:
    define: |
      template <class D> struct B$ { void f(const Tensor& x) { static_cast<D*>(this)->g(x); } };
      struct S$ : B$<S$> { void g(const Tensor& x) { `run` } };
    use: S$().f(x);
  function_as_template_argument:
    define: |
      LOCAL void g$(const Tensor& x) { `run` }
      template <auto F> void f$(const Tensor& x) { F(x); }
    use: f$<&g$>(x);
  method_as_template_argument:
    define: |
      struct S$ { void g(const Tensor& x) { `run` } };
      template <void (S$::*F)(const Tensor&)> void f$(const Tensor& x) { (S$().*F)(x); }
    use: f$<&S$::g>(x);
  recursive_template:
    define: template <int N> void f$(const Tensor& x) { if constexpr (N == 0) { `run` } else f$<N - 1>(x); }
    use: f$<2>(x);
  fold:
    define: template <class... Fs> void f$(const Tensor& x, Fs... fs) { (fs(x), ...); }
    use: f$(x, `callable`, `callable`);
  constraint:
    define: |
      template <class T> requires std::is_integral_v<T> void f$(T, const Tensor& x) { `dead run` }
      template <class T> void f$(T, const Tensor& x) { `run` }
    use: f$(1.0, x);
  variable_template:
    define: |
      LOCAL void f$(const Tensor& x) { `run` }
      template <class T> constexpr void (*k$)(const T&) = f$;
    use: k$<Tensor>(x);
  template_member_initialiser:
    define: |
      template <class T> struct S$ { explicit S$(T x) : x(x) {} T x; T y = `value x`; };
    use: S$<Tensor> s(x);
  template_aggregate:
    define: template <class T> struct S$ { T x; T y = `value x`; };
    use: S$<Tensor> s{x};

  # Callables
  called_at_once: {weight: 2, use: "(`callable`)(x);"}
  local_callable: {weight: 2, use: "auto f = `callable`; f(x);"}
  capture_by_reference: {use: "[&] { `run` }();"}
  capture_by_value: {use: "auto f = [x = x]() mutable { `run` }; auto g = f; g();"}
  capture_initialiser: {use: "auto f = [y = `value x`] { Tensor x = y; `dead run` };"}
  recursive_lambda: {use: "auto f = [&](auto& self, int n) -> void { if (n) self(self, n - 1); else { `run` } }; f(f, 1);"}
  passed_pointer: {use: "call_pointer(`pointer`, x);"}
  passed_function: {weight: 2, use: "call_function(`callable`, x);"}
  passed_borrowed: {use: "auto f = `callable`; call_borrowed(f, x);"}
  passed_to_template: {weight: 2, use: "call_any(`callable`, x);"}
  passed_to_remote:
    declare: void f$(Function f, const Tensor& x);
    remote: void f$(Function f, const Tensor& x) { f(x); }
    use: f$(`callable`, x);
  invoke: {use: "std::invoke(`callable`, x);"}
  apply: {use: "std::apply(`callable`, std::make_tuple(x));"}
  for_each: {use: "Tensor all[] = {x}; std::for_each(all, all + 1, `callable`);"}
  sort: {use: "int all[] = {2, 1}; std::sort(all, all + 2, [&](int, int) { `run` return false; });"}
  range_algorithm: {use: "Tensor all[] = {x}; std::ranges::for_each(all, `callable`);"}
  any_function: {use: "std::any f = Function{`callable`}; std::any_cast<Function>(f)(x);"}
  once: {use: "std::once_flag flag; std::call_once(flag, `callable`, x);"}
  scope_guard: {use: "Finally guard{`callable`, x};"}
  assigned_function: {use: "Function f; f = `callable`; f(x);"}
  optional_function: {use: "std::optional<Function> f; f.emplace(`callable`); (*f)(x);"}
  shared_function: {use: "auto f = std::make_shared<Function>(`callable`); (*f)(x);"}
  tuple_of_callables: {use: "auto [f, g] = std::make_tuple(`callable`, `callable`); f(x); g(x);"}
  vector_of_functions: {use: "std::vector<Function> all{`callable`}; all.push_back(`callable`); for (auto& f : all) f(x);"}
  chosen_pointer: {use: "Pointer f = one ? `pointer` : `maybe pointer`; f(x);"}
  erased_pointer: {use: "void* f = reinterpret_cast<void*>(+`pointer`); reinterpret_cast<Pointer>(f)(x);"}
  visitor: {use: "std::variant<int, Tensor> v(x); std::visit(Overloaded{[](int) { Tensor x; `maybe run` }, [](const Tensor& x) { `run` }}, v);"}
  hook: {weight: 2, use: "Hook hook; hook.set(`hook callable`); hook.fire(x);"}
  method_pointer:
    define: struct S$ { Tensor x; void f() const { `run` } void g() const { `dead run` } };
    use: auto f = &S$::f; (S${x}.*f)();
  member_function:
    define: struct S$ { Tensor x; void f() const { `run` } };
    use: std::mem_fn(&S$::f)(S${x});

  # Stored callables
  table:
    define: LOCAL const Pointer k$[] = {`maybe pointer`, `pointer`};
    use: k$[one](x);
  table_entry:
    define: LOCAL const Pointer k$[] = {`maybe pointer`, `pointer`};
    use: k$[1](x);
  table_of_rows:
    define: |
      struct S$ { int key; Pointer f; };
      LOCAL const std::array<S$, 2> k$ = {{{0, `pointer`}, {1, `pointer`}}};
    use: |
      for (const auto& row : k$) row.f(x);
  map_of_functions:
    loses_address: true
    define: LOCAL const std::map<std::string, Function> k$ = {{"a", `callable`}, {"b", `maybe callable`}};
    use: k$.at("a")(x);
  static_local_table:
    define: |
      LOCAL const std::vector<Function>& f$() {
        static const std::vector<Function> all = {`callable`};
        return all;
      }
    use: f$().front()(x);
  remote_table:
    after_load: true
    declare: struct S$ { Pointer f, g; }; extern const S$ k$;
    remote: const S$ k$ = {`pointer`, `maybe pointer`};
    use: k$.f(x);
  static_member_pointer:
    after_load: true
    declare: struct S$ { static Function f; };
    remote: Function S$::f = `callable`;
    use: S$::f(x);
  installed_at_load:
    after_load: true
    declare: inline Pointer p$;
    remote: static const bool k$ = (p$ = `pointer`, true);
    use: p$(x);
  registrar:
    after_load: true
    declare: |
      inline std::unordered_map<int, Function>& all$() { static std::unordered_map<int, Function> all; return all; }
      struct S$ { S$(int key, Function f) { all$()[key] = std::move(f); } };
    remote: static S$ k$(1, `callable`);
    use: all$().at(1)(x);
  set_then_read:
    define: |
      LOCAL Pointer p$;
      LOCAL void set$(Pointer f) { p$ = f; }
    use: set$(`pointer`); p$(x);
  default_field:
    define: struct S$ { Function f = `callable`; };
    use: S$ s; s.f(x);
  global_with_field:
    define: |
      struct S$ { explicit S$(Function f) : f(std::move(f)) {} void run(const Tensor& x) const { f(x); } Function f; };
      LOCAL const S$ k$(`callable`);
    use: k$.run(x);
  static_local: {use: "static const Tensor cached = `value x`;"}
  thread_local_global:
    after_load: true
    define: |
      LOCAL Tensor f$() { Tensor x = current(); `run` return x; }
      LOCAL Tensor& g$() { thread_local Tensor t = f$(); return t; }
    use: g$();

  # Virtual calls
  virtual_call:
    define: |
      struct B$ {
        virtual ~B$() = default;
        virtual void f(const Tensor& x) { `maybe run` }
        virtual void g(const Tensor& x) { `dead run` }
      };
      struct S$ : B$ { void f(const Tensor& x) override { `run` } };
    use: std::unique_ptr<B$> p = std::make_unique<S$>(); p->f(x);
  shared_interface:
    weight: 2
    define: |
      struct S$ : Stage { void run(const Tensor& x) const override { `stage run` } };
    use: call_stage(S$(), x);
  local_class: {use: "struct L$ : Stage { void run(const Tensor& x) const override { `stage run` } }; call_stage(L$(), x);"}
  erasing_template:
    define: |
      struct B$ { virtual ~B$() {} virtual void f(const Tensor& x) = 0; };
      template <class F> struct S$ : B$ { S$(F g) : g(g) {} void f(const Tensor& x) override { g(x); } F g; };
      template <class F> std::shared_ptr<B$> f$(F f) { return std::make_shared<S$<F>>(f); }
    use: f$(`callable`)->f(x);
  remote_override:
    declare: |
      struct B$ { virtual ~B$() = default; virtual void f(const Tensor& x) = 0; };
      std::unique_ptr<B$> f$();
    remote: |
      namespace { struct S$ final : B$ { void f(const Tensor& x) override { `run` } }; }
      std::unique_ptr<B$> f$() { return std::make_unique<S$>(); }
    use: f$()->f(x);
  global_instance:
    after_load: true
    declare: struct B$ { virtual void f(const Tensor& x) const = 0; }; extern const B$& k$;
    remote: |
      namespace { struct S$ : B$ { void f(const Tensor& x) const override { `run` } } s$; }
      const B$& k$ = s$;
    use: k$.f(x);
  template_method:
    define: |
      struct B$ { void f(const Tensor& x) { g(x); } private: virtual void g(const Tensor& x) = 0; };
      struct M$ : B$ { void g(const Tensor& x) override { `run` } };
      struct S$ : M$ { void g(const Tensor& x) override { M$::g(x); `run` } };
    use: S$().f(x);
  exact_type:
    define: |
      struct B$ { virtual void f(const Tensor& x) { `run` } };
      struct S$ : B$ { void f(const Tensor& x) override { `dead run` } };
    use: B$ b; b.f(x);
  diamond:
    define: |
      struct B$ { virtual void f(const Tensor& x) = 0; };
      struct L$ : virtual B$ { void f(const Tensor& x) override { `run` } };
      struct R$ : virtual B$ { void g(const Tensor& x) { f(x); } };
      struct S$ : L$, R$ {};
    use: S$ s; s.g(x);
  virtual_method_pointer:
    define: |
      struct B$ { virtual void f(const Tensor& x) = 0; };
      struct S$ : B$ { void f(const Tensor& x) override { `run` } };
    use: S$ s; std::invoke(&B$::f, s, x);
  virtual_operator:
    define: |
      struct B$ { virtual void operator()(const Tensor& x) const = 0; };
      struct S$ : B$ { void operator()(const Tensor& x) const override { `run` } };
    use: S$ s; const B$& b = s; call_function(std::cref(b), x);
  virtual_conversion:
    define: |
      struct B$ { virtual operator Tensor() const = 0; };
      struct S$ : B$ { operator Tensor() const override { Tensor x = current(); `run` return x; } };
    use: S$ s; const B$& b = s; Tensor y = b;
  library_override:
    define: |
      struct S$ : std::exception { const char* what() const noexcept override { Tensor x = current(); `run` return ""; } };
    use: try { throw S$(); } catch (const std::exception& error) { one = !!error.what(); }

  # Objects. `object` names a class that runs code when it is made from a tensor, or destroyed.
  local_object: {weight: 2, use: "`object` s(x);"}
  temporary: {use: "(void)`object`{x};"}
  new_and_delete: {use: "auto* p = new `object`(x); delete p;"}
  placement_new: {use: "using O$ = `object`; alignas(O$) char room[sizeof(O$)]; std::destroy_at(new (room) O$(x));"}
  unique_pointer: {use: "auto p = std::make_unique<`object`>(x);"}
  shared_pointer: {use: "std::shared_ptr<void> p = std::make_shared<`object`>(x);"}
  optional_object: {use: "std::optional<`object`> s; s.emplace(x);"}
  variant_object: {use: "std::variant<int, `object`> s; s.template emplace<1>(x);"}
  list_of_objects: {use: "std::list<`object`> all; all.emplace_back(x);"}
  vector_of_objects: {use: "std::vector<`object`> all; all.emplace_back(x);"}
  map_of_objects: {use: "std::map<int, `object`> all; all.try_emplace(1, x);"}
  tuple_of_objects: {use: "std::tuple<int, `object`> all(1, x);"}
  converted_optional: {use: "std::optional<`object`> s(std::in_place, x);"}
  converted_variant: {use: "std::variant<int, `object`> s(std::in_place_index<1>, x);"}
  any_object: {use: "std::any s(std::in_place_type<`object`>, x);"}
  array_of_objects: {use: "using O$ = `object`; O$ all[] = {O$(x)};"}
  captured_object: {use: "Function f = [s = `object`(x)](const Tensor&) {};"}
  thrown_object: {use: "try { throw `object`(x); } catch (...) {}"}
  remote_object:
    declare: std::shared_ptr<void> f$(const Tensor& x);
    remote: std::shared_ptr<void> f$(const Tensor& x) { return std::shared_ptr<void>(new `object`(x)); }
    use: f$(x);
  intrusive_pointer:
    define: |
      using O$ = `object`;
      struct S$ : c10::intrusive_ptr_target { S$(const Tensor& x) : part(x) {} O$ part; };
    use: c10::make_intrusive<S$>(x);
  deleter:
    define: struct S$ { void operator()(const Tensor* p) const { const Tensor& x = *p; `run` } };
    use: std::unique_ptr<const Tensor, S$> p(&x);
  shared_deleter: {use: "std::shared_ptr<const Tensor> p(&x, [](const Tensor* p) { const Tensor& x = *p; `run` });"}
  default_constructors:
    define: |
      struct A$ { A$() { Tensor x = current(); `run` } };
      struct S$ { A$ parts[2]; };
    use: "`default_construction S$`"
  default_member:
    define: struct S$ { Tensor y = `value current()`; };
    use: "`default_construction S$`"
  variadic_constructor:
    define: struct S$ { template <class... T> requires (sizeof...(T) == 0) S$(T...) { Tensor x = current(); `run` } };
    use: "`default_construction S$`"
  union_member:
    define: union S$ { int n; bool b = `value current()`.defined(); };
    use: "`default_construction S$`"
  anonymous_member:
    define: struct S$ { union { int n; bool b = `value current()`.defined(); }; };
    use: "`default_construction S$`"
  defaulted_parameter:
    define: struct S$ { S$(const Tensor& x = `value current()`) {} };
    use: "`default_construction S$`"
  copy_constructor:
    define: |
      struct A$ { A$() {} A$(const A$&) { Tensor x = current(); `run` } };
      struct S$ { A$ part; };
    use: S$ s; `copy s`
  assignment:
    define: |
      struct A$ { A$& operator=(const A$&) { Tensor x = current(); `run` return *this; } };
      struct S$ { A$ parts[2]; };
    use: "`holder S$` a, b; a = b;"
  copied_holder:
    weight: 2
    define: struct S$ { S$() {} S$(const S$&) { Tensor x = current(); `run` } };
    use: "`holder S$` s; `copy s`"
  copy_with_default:
    define: |
      struct A$ { A$() {} A$(const A$&, Tensor = `value current()`) {} };
      struct S$ { A$ part; };
    use: S$ s; `copy s`
  aggregate:
    define: struct S$ { Tensor x; Tensor y = `dead value x`; Tensor z = `value x`; };
    use: S$ s{.x = x, .y = x};
  class_allocation:
    define: |
      struct S$ {
        static void* operator new(std::size_t n) { Tensor x = current(); `run` return ::operator new(n); }
        static void operator delete(void* p) { Tensor x = current(); `run` ::operator delete(p); }
      };
    use: std::unique_ptr<S$> p(new S$);

  # Conversions and operators
  converting_constructor:
    define: |
      struct S$ { S$(const Tensor& x) { `run` } S$(const Tensor& x, int) { `dead run` } };
      LOCAL void f$(std::optional<S$>) {}
    use: f$(x);
  conversion:
    define: struct S$ { Tensor x; explicit operator bool() const { `run` return true; } operator int() const { `dead run` return 0; } };
    use: if (S$ s{x}) {}
  conversion_template:
    define: struct S$ { Tensor x; template <class T> operator T*() const { `run` return nullptr; } };
    use: std::pair<int*, int> p{S${x}, 1};
  operators:
    define: |
      struct S$ {
        Tensor x;
        S$& operator[](int) { `run` return *this; }
        S$ operator++(int) { `run` return *this; }
        S$& operator++() { `dead run` return *this; }
      };
      LOCAL void operator<<(const S$&, const Tensor& x) { `run` }
    use: S${x}[0]++ << x;
  arrow:
    define: struct S$ { Tensor x; const Tensor* operator->() const { `run` return &x; } };
    use: S${x}->defined();
  rewritten_comparison:
    define: |
      struct A$ { Tensor x; bool operator==(const A$&) const { `run` return true; } };
      struct S$ { A$ part; bool operator==(const S$&) const = default; };
    use: S$ s{{x}}; (void)(s != s);
  three_way_comparison:
    define: struct S$ { Tensor x; std::strong_ordering operator<=>(const S$&) const { `run` return 0 <=> 0; } };
    use: S$ s{x}; (void)(s < s);
  ordered_key:
    define: struct S$ { Tensor x; bool operator<(const S$&) const { `run` return false; } };
    use: std::set<S$> all{{x}, {x}};
  hashed_key:
    define: struct S$ { std::size_t operator()(int) const { Tensor x = current(); `run` return 0; } };
    use: std::unordered_map<int, int, S$> all; all[1] = 1;
  qualified_methods:
    define: struct S$ { Tensor x; void f() const& { `dead run` } void f() && { `run` } };
    use: S${x}.f();
  range_for:
    define: |
      struct I$ { Tensor x; int n; void operator++() { `run` --n; } int operator*() { return n; } bool operator!=(int) { return n; } };
      struct S$ { Tensor x; I$ begin() { return {x, 1}; } int end() { `run` return 0; } };
    use: "for (int n : S${x}) {}"
  structured_binding:
    declare: |
      struct S$ { Tensor x; template <int> int get() const { `run` return 0; } };
      }
      template <> struct std::tuple_size<OWN::S$> : std::integral_constant<std::size_t, 1> {};
      template <> struct std::tuple_element<0, OWN::S$> { using type = int; };
      namespace OWN {
    use: auto [n] = S${x};

  # Control flow
  coroutine:
    define: |
      struct A$ : std::suspend_never { void await_resume() { Tensor x = current(); `run` } };
      struct S$ {
        struct promise_type {
          S$ get_return_object() { Tensor x = current(); `run` return {}; }
          std::suspend_never initial_suspend() { return {}; }
          std::suspend_never final_suspend() noexcept { return {}; }
          void return_void() { Tensor x = current(); `run` }
          void unhandled_exception() {}
        };
      };
      LOCAL S$ f$(Tensor x) { co_await A${}; `run` }
    use: f$(x);
  statement_expression: {use: "(void)({ `run` 1; });"}
  omitted_operand: {use: "(void)(!`value x`.defined() ?: `value x`.defined());"}
  variable_length: {use: "char room[1 + `value x`.defined()];"}
  constant_branch: {use: "if (sizeof(int) == 1) { `dead run` } else { `run` }"}
  open_branch: {use: "if (Tensor y = `value x`; one) { `run` } else { `maybe run` }"}
  switch: {use: "switch (Tensor y = `value x`; one) { case 0: `maybe run` break; default: `run` }"}
  loop: {use: "for (int n = 0; n < one; ++n, (void)`value x`) { `run` }"}
  loop_variable: {use: "while (bool more = !`value x`.defined()) {}"}
  handler: {use: "try { throw 1; } catch (int) { `run` }"}
  function_try:
    define: LOCAL void f$(const Tensor& x) try { throw 1; } catch (...) { `run` }
    use: f$(x);
  jump: {use: "if (one) goto label$; if (false) { label$: `run` }"}
  check: {use: "TORCH_CHECK(`value x`.defined());"}
  sizeof: {use: "(void)sizeof(`dead value x`); decltype(`dead value x`) y; `run`"}
  noexcept: {use: "(void)noexcept(`dead value x`); `run`"}

# The name of a class that can be made from a tensor, and copied.
object:
  constructor:
    last: true
    define: struct S$ { explicit S$(const Tensor& x) { `run` } S$(const Tensor& x, int, int) { `dead run` } };
    use: S$
  destructor:
    weight: 2
    last: true
    define: |
      struct S$ { S$(const Tensor& x) : x(x) {} ~S$() { `run` } Tensor x; };
    use: S$
  remote_members:
    declare: struct S$ { S$(const Tensor& x); ~S$(); Tensor x; };
    remote: |
      S$::S$(const Tensor& x) : x(`value x`) {}
      S$::~S$() { `run` }
    use: S$
  remote_constructor:
    declare: struct S$ { S$(const Tensor& x); ~S$() { `run` } Tensor x; Tensor y = `value x`; };
    remote: "S$::S$(const Tensor& x) : x(x) {}"
    use: S$
  member_initialiser:
    define: |
      struct S$ { S$(const Tensor& x) : x(x), y(x) {} Tensor x; Tensor y = `dead value x`; Tensor z{`value x`}; };
    use: S$
  delegating:
    define: |
      struct S$ { S$(const Tensor& x) : S$(`value x`, 1) {} S$(const Tensor& x, int) { `run` } };
    use: S$
  constructor_template:
    define: struct S$ { template <std::same_as<Tensor> T> S$(const T& x) { `run` } };
    use: S$
  class_template:
    define: |
      template <class T> struct S$ { S$(const T& x) : x(x) {} ~S$() { `run` } void f() { `dead run` } T x; };
    use: S$<Tensor>
  member:
    define: |
      struct S$ { S$(const Tensor& x) : part(x) {} `object` part; };
    use: S$
  base:
    define: |
      using B$ = `object`;
      struct S$ : B$ { S$(const Tensor& x) : B$(x) {} };
    use: S$
  inherited_constructor:
    define: |
      using B$ = `object`;
      struct S$ : B$ { using B$::B$; Tensor more = `value current()`; };
    use: S$
  mixin:
    define: |
      template <class B> struct S$ : B { using B::B; };
    use: S$<`object`>
  hidden_implementation:
    declare: struct S$ { S$(const Tensor& x); struct Part; std::shared_ptr<Part> part; };
    remote: |
      struct S$::Part { `object` inner; };
      S$::S$(const Tensor& x) : part(new Part{decltype(Part::inner)(x)}) {}
    use: S$
  virtual_destructor:
    define: |
      struct B$ { virtual ~B$() = default; };
      struct D$ : B$ { D$(Tensor x) : x(x) {} ~D$() override { `run` } Tensor x; };
      struct S$ { S$(const Tensor& x) : part(static_cast<B$*>(new D$(x))) {} std::shared_ptr<B$> part; };
    use: S$

# Statements that construct an ARG with no arguments.
default_construction:
  plain: {use: ARG s;}
  braces: {use: "ARG s{};"}
  array: {use: "ARG all[2] = {};"}
  new_array: {use: "delete[] new ARG[one];"}
  sized_vector: {use: std::vector<ARG> all(1);}
  map_entry: {use: "std::map<int, ARG> all; all[0];"}
  in_pair: {use: "std::pair<int, ARG> both;"}
  in_tuple: {use: "std::tuple<int, ARG> both;"}
  in_std_array: {use: "std::array<ARG, 2> all;"}
  in_variant: {use: "std::variant<ARG, int> either;"}
  in_optional: {use: "std::optional<ARG> s(std::in_place);"}
  as_member: {use: "struct L$ { L$() {} ARG part; } s;"}
  omitted_member: {use: "struct L$ { int n; ARG part; } s{1};"}
  value_initialised: {use: "(void)ARG();"}
  as_base: {use: "struct L$ : std::conditional_t<std::is_union_v<ARG>, std::array<ARG, 1>, ARG> { L$() {} } s;"}

# Statements that copy the variable ARG.
copy:
  initialisation: {use: auto other = ARG;}
  capture: {use: "[ARG] {}();"}
  by_value: {use: "[](auto) {}(ARG);"}
  pushed: {use: "std::vector<decltype(ARG)> all; all.push_back(ARG);"}
  paired: {use: "auto both = std::make_pair(1, ARG);"}
  into_optional: {use: "std::optional<decltype(ARG)> other(ARG);"}
  into_any: {use: "std::any other(ARG);"}
  caught: {use: "try { throw ARG; } catch (decltype(ARG) other) {}"}

# A class whose default constructor makes an ARG.
holder:
  itself: {use: ARG}
  held_by_pair: {use: "std::pair<int, ARG>"}
  held_by_tuple: {use: "std::tuple<int, ARG>"}
  held_by_array: {use: "std::array<ARG, 2>"}
  held_by_variant: {use: "std::variant<ARG, int>"}
  held_by_optional:
    define: "template <class T> struct S$ { std::optional<T> part{std::in_place}; };"
    use: S$<ARG>
