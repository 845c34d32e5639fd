# Statements that look up the operator SPACE::BASE.OVERLOAD, and call it on `x`.
lookup:
  direct: {weight: 8, use: "const char* name = `name`; `relay name`"}
  shared_helper: {use: 'call_named(`name`, "OVERLOAD", x);'}
  static_handle: {use: 'static const auto op = find(`name`, "OVERLOAD").template typed<Unary>(); op.call(x);'}
  global_handle:
    looks_up_at_load: true
    define: LOCAL const auto k$ = find(`name`, "OVERLOAD").typed<Unary>();
    use: k$.call(x);
  remote_handle:
    declare: const c10::OperatorHandle& f$();
    remote: const c10::OperatorHandle& f$() { static auto op = find(`name`, "OVERLOAD"); return op; }
    use: f$().typed<Unary>().call(x);
  template_argument:
    define: |
      LOCAL constexpr char k$[] = "SPACE::BASE";
      template <const char* Name> void f$(const Tensor& x) { `relay Name` }
    use: f$<k$>(x);
  traits:
    define: |
      struct A$ { static constexpr const char* name = "SPACE::BASE"; };
      struct B$ { static constexpr const char* name = `dead other`; };
      template <class T> void f$(const Tensor& x) { const char* name = T::name; `relay name` }
    use: f$<A$>(x);

# A `const char*` that spells SPACE::BASE, and stays valid.
name:
  literal: {weight: 3, last: true, use: '"SPACE::BASE"'}
  adjacent_literals: {last: true, use: '"SPACE" "::" "BASE"'}
  stringised:
    define: '#define M$(space, name) #space "::" #name'
    use: M$(SPACE, BASE)
  constant:
    define: LOCAL const char* const k$ = `name`;
    use: k$
  character_array:
    define: LOCAL constexpr char k$[] = "SPACE::BASE";
    use: k$
  view:
    define: LOCAL constexpr std::string_view k$ = "SPACE::BASE";
    use: k$.data()
  remote_constant:
    declare: extern const char k$[];
    remote: const char k$[] = "SPACE::BASE";
    use: k$
  concatenation:
    define: LOCAL const std::string k$ = std::string("SPACE") + "::" + "BASE";
    use: k$.c_str()
  returned:
    define: LOCAL const char* f$() { return `name`; }
    use: f$()
  remote_result:
    after_load: true
    declare: const std::string& f$();
    remote: const std::string& f$() { static const std::string name = "SPACE::BASE"; return name; }
    use: f$().c_str()
  identity:
    define: template <class T> T f$(T, T wanted) { return wanted; }
    use: f$<const char*>(`dead other`, `name`)
  field:
    define: |
      struct S$ { const char* first; const char* second; };
      LOCAL const S$ k$ = {`dead other`, `name`};
    use: k$.second
  element:
    define: LOCAL const char* const k$[] = {`name`, `dead other`};
    use: k$[0]
  getter:
    define: |
      class S$ { const char* name; public: S$(const char* name) : name(name) {} const char* get() const { return name; } };
    use: S$(`name`).get()

# Statements that pass on the name in ARG, a `const char*`, until it is looked up.
relay:
  find_or_throw:
    last: true
    use: c10::Dispatcher::singleton().findSchemaOrThrow(ARG, "OVERLOAD").template typed<Unary>().call(x);
  find_schema:
    last: true
    use: c10::Dispatcher::singleton().findSchema({ARG, "OVERLOAD"})->template typed<Unary>().call(x);
  find_boxed:
    last: true
    use: torch::jit::Stack stack{Tensor(x)}; c10::Dispatcher::singleton().findOp(c10::OperatorName(ARG, "OVERLOAD"))->callBoxed(&stack);
  shared_relay: {last: true, use: 'call_named(ARG, "OVERLOAD", x);'}
  shared_functor: {last: true, use: 'Named{ARG, "OVERLOAD"}(x);'}
  owned_functor: {last: true, use: '(*std::make_unique<Named>(ARG, "OVERLOAD"))(x);'}
  parameter:
    define: |
      LOCAL void f$(const char* name, const Tensor& x) { `relay name` }
      LOCAL void g$(const Tensor& x) { f$(`dead other`, x); }
    use: f$(ARG, x);
  remote_parameter:
    declare: void f$(const std::string& name, const Tensor& x);
    remote: void f$(const std::string& name, const Tensor& x) { `relay name.c_str()` }
    use: f$(ARG, x);
  template_parameter:
    define: template <class T> void f$(T&& given, const Tensor& x) { const char* name = given; `relay name` }
    use: f$(ARG, x);
  local_string: {use: "std::string s$ = ARG; { `relay s$.c_str()` }"}
  appended: {use: "std::string s$; s$ += ARG; { `relay s$.c_str()` }"}
  optional_string: {use: "std::optional<std::string> s$ = ARG; { `relay s$->c_str()` }"}
  pair: {use: "std::pair<const char*, const char*> s$(`dead other`, ARG); { `relay s$.second` }"}
  vector: {use: "std::vector<std::string> all$; all$.push_back(ARG); for (const auto& s$ : all$) { `relay s$.c_str()` }"}
  map: {use: "std::map<int, std::string> all$; all$[1] = ARG; { `relay all$.at(1).c_str()` }"}
  reference_capture: {use: "[&] { `relay ARG` }();"}
  value_capture: {use: "call_function([s$ = std::string(ARG)](const Tensor& x) { `relay s$.c_str()` }, x);"}
  lambda_parameter: {use: "auto f$ = [&](const char* s$) { `relay s$` }; f$(ARG);"}
  output_parameter:
    define: LOCAL void f$(const char* name, std::string& out) { out = name; }
    use: std::string s$; f$(ARG, s$); { `relay s$.c_str()` }
  name_member:
    define: struct S$ { std::string name; void f(const Tensor& x) const { `relay name.c_str()` } };
    use: S${ARG}.f(x);
  base_member:
    define: |
      struct B$ { B$(const char* name) : name(name) {} const char* name; };
      struct S$ : B$ { using B$::B$; void f(const Tensor& x) const { `relay name` } };
    use: S$(ARG).f(x);
  constructor_parameter:
    define: struct S$ { S$(const char* name, const Tensor& x) { `relay name` } };
    use: S$ s$(ARG, x);
  virtual_parameter:
    define: |
      struct B$ { virtual void f(const char* name, const Tensor& x) const = 0; };
      struct S$ : B$ { void f(const char* name, const Tensor& x) const override { `relay name` } };
    use: S$ s$; static_cast<const B$&>(s$).f(ARG, x);

  # The analysis may lose the name in these, and must then say so.
  erased_functor: {opaque: true, use: 'call_function(Named(ARG, "OVERLOAD"), x);'}
  passed_lambda: {opaque: true, use: "call_any([&](const char* s$) { `relay s$` }, ARG);"}
  function_parameter: {opaque: true, use: "std::function<void(const char*)> f$ = [&](const char* s$) { `relay s$` }; f$(ARG);"}
  bound_name: {opaque: true, use: 'std::bind(call_named, ARG, "OVERLOAD", x)();'}
  applied_name: {opaque: true, use: 'std::apply(call_named, std::make_tuple(ARG, "OVERLOAD", x));'}
  substring: {opaque: true, use: 'std::string s$ = (std::string("-") + ARG).substr(1); { `relay s$.c_str()` }'}
  buffer: {opaque: true, use: 'char s$[64] = "aten::t"; std::strcpy(s$, ARG); { `relay s$` }'}
  swapped: {opaque: true, use: "std::string s$ = `maybe other`, t$ = ARG; std::swap(s$, t$); { `relay s$.c_str()` }"}
  copied: {opaque: true, use: "const char *s$[] = {`maybe other`}, *t$[] = {ARG}; std::copy(t$, t$ + 1, s$); { `relay s$[0]` }"}
  untyped:
    opaque: true
    define: LOCAL void f$(const void* p, const Tensor& x) { const char* name = *static_cast<const char* const*>(p); `relay name` }
    use: const char* s$ = ARG; f$(&s$, x);
  inherited_by_maker:
    opaque: true
    define: |
      struct B$ { B$(const char* name) : name(name) {} const char* name; };
      struct S$ : B$ { using B$::B$; void f(const Tensor& x) const { `relay name` } };
    use: std::make_shared<S$>(ARG)->f(x);
