# An expression that converts to `Pointer`.
pointer:
  function_name:
    define: LOCAL void f$(const Tensor& x) { `run` }
    use: f$
  function_address:
    define: LOCAL void f$(const Tensor& x) { `run` }
    use: (&f$)
  remote_address:
    declare: void f$(const Tensor& x);
    remote: void f$(const Tensor& x) { `run` }
    use: (&f$)
  lambda_as_pointer:
    use: (+[](const Tensor& x) { `run` })
  generic_lambda_as_pointer:
    use: static_cast<Pointer>([](const auto& x) { `run` })
  chosen_overload:
    define: |
      LOCAL void f$(const Tensor& x) { `run` }
      LOCAL void f$(const Tensor& x, int) { `dead run` }
    use: static_cast<Pointer>(f$)
  instance_address:
    define: template <int N> LOCAL void f$(const Tensor& x) { if constexpr (N) { `run` } else { `dead run` } }
    use: (&f$<1>)
  static_method_address:
    define: |
      struct S$ {
        static void f(const Tensor& x) { `run` }
        static void g(const Tensor& x) { `dead run` }
      };
    use: (&S$::f)
  returned_pointer:
    define: LOCAL Pointer f$() { return `pointer`; }
    use: f$()
  constant_pointer:
    define: LOCAL const Pointer k$ = `pointer`;
    use: k$

# An expression that can be copied, and called with a tensor.
callable:
  pointer: {weight: 4, last: true, use: "`pointer`"}
  lambda:
    weight: 2
    last: true
    use: "[](const Tensor& x) { `run` }"
  generic_lambda:
    use: "[](const auto& x) { `run` }"
  template_lambda:
    use: "[]<class U$>(const U$& x) { `run` }"
  capturing_lambda:
    use: "[f = `callable`](const Tensor& x) { f(x); }"
  functor:
    define: |
      struct S$ {
        void operator()(const Tensor& x) const { `run` }
        void other(const Tensor& x) const { `dead run` }
      };
    use: S${}
  generic_functor:
    define: struct S$ { template <class T> void operator()(const T& x) const { `run` } };
    use: S${}
  inherited_functor:
    define: |
      struct B$ { void operator()(const Tensor& x) const { `run` } };
      struct S$ : B$ {};
    use: S${}
  remote_functor:
    declare: struct S$ { void operator()(const Tensor& x) const; };
    remote: void S$::operator()(const Tensor& x) const { `run` }
    use: S${}
  surrogate:
    define: struct S$ { operator Pointer() const { return `pointer`; } };
    use: S${}
  erased:
    use: Function{`callable`}
  bound_function:
    define: LOCAL void f$(int, const Tensor& x) { `run` }
    use: std::bind(f$, 1, std::placeholders::_1)
  bound_method:
    define: struct S$ { void f(const Tensor& x) const { `run` } };
    use: std::bind(&S$::f, S${}, std::placeholders::_1)
  bound_front:
    loses_address: true
    use: std::bind_front([](int, const Tensor& x) { `run` }, 1)
  referenced_functor:
    define: |
      struct S$ { void operator()(const Tensor& x) const { `run` } };
      LOCAL const S$ k${};
    use: std::cref(k$)
  returned_closure:
    define: LOCAL auto f$() { return `callable`; }
    use: f$()
  remote_factory:
    declare: Function f$();
    remote: Function f$() { return `callable`; }
    use: f$()
  global_closure:
    define: LOCAL const auto k$ = `callable`;
    use: k$

# An expression of type Tensor, computed from the tensor ARG.
value:
  leaf: {weight: 2, last: true, use: "Tensor(((void)`leaf ARG`, ARG))"}
  function_result:
    define: LOCAL Tensor f$(const Tensor& x) { `run` return x; }
    use: f$(ARG)
  converted_value:
    define: struct S$ { Tensor x; operator Tensor() const { `run` return x; } };
    use: static_cast<Tensor>(S${ARG})
