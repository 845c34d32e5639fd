// Classes, and the backend's own tensors, nodes and operators.
struct Built {
  string name;
  explicit Built(const string& start) : name(start + "b") {}
  Built() : Built("b") {}
  string longer() const { return name + "a"; }
};
struct Defaulted { string name = "ab"; };
struct Derived : Built { Derived() : Built("a") {} };
struct Inheriting : Built { using Built::Built; };
EXACT(aggregate) { Named n{"a"}; USE(n.name); }
EXACT(constructor) { USE(Built("a").longer()); }
EXACT(delegating_constructor) { Built b; USE(b.name); }
EXACT(default_of_field) { Defaulted d; USE(d.name); }
EXACT(base_class) { Derived d; USE(d.longer()); }
EXACT(on_the_heap) { auto p = std::make_unique<Built>("a"); USE(p->name); }
EXACT(replaced_object) { Named n{"decoy"}; n = Named{"a"}; USE(n.name); }
WIDE(inherited_constructor) { Inheriting i("a"); USE(i.name); }
struct Eager { explicit Eager(const string& s) { USE(s); } };
struct InheritsEager : Eager { using Eager::Eager; };
WIDE(lookup_in_inherited_constructor) { InheritsEager e("a"); }
WIDE(constructed_by_container) { std::map<int, Eager> m; m.try_emplace(1, "a"); }
WIDE(constructed_by_optional) { std::optional<Eager> e(std::in_place, "a"); }
WIDE(written_field) { Named n{"a"}; n.name = "b"; USE(n.name); }
WIDE(pointer_to_replaced) { Named n{"a"}; const Named* p = &n; n = Named{"b"}; USE(p->name); }
WIDE(pointer_to_reordered) { std::vector<Named> v{{"a"}, {"b"}}; const Named* p = &v[0]; std::reverse(v.begin(), v.end()); USE(p->name); }
WIDE(swapped_objects) { Named a{"a"}, b{"b"}; std::swap(a, b); USE(a.name); }
WIDE(binding_copies) { auto [s] = Named{"a"}; USE(s); }
WIDE(binding_writes) { Named n{"a"}; auto& [s] = n; s = "b"; USE(n.name); }
WIDE(binding_writes_in_loop) { Named n{"a"}; std::vector<Named> v{n}; for (auto& [s] : v) s = "b"; USE(v[0].name); }
WIDE(binding_writes_array) { int v[] = {0}; auto& [n] = v; n = 1; TEST(v[0]); }
WIDE(lookup_in_binding) { auto [s] = Named{USE("a").kernel_name}; }
static void set_member(Named& n, string Named::*member) { n.*member = "b"; }
WIDE(pointer_to_member) { Named n{"a"}; set_member(n, &Named::name); USE(n.name); }
struct Counted { int count; };
static void clear_bytes(Counted& c) { std::memset(static_cast<void*>(&c), 0, sizeof(int)); }
WIDE(bytes_of_object) { Counted c{1}; clear_bytes(c); TEST(c.count); }
struct Listed { std::vector<int> items; };
WIDE(moved_from_object) { Listed l{{1}}; Listed m = std::move(l); TEST(l.items.empty()); }
struct Builder {
  string name = "a";
  Builder& add(const char* s) { name += s; return *this; }
  string& get() { return name; }
};
WIDE(builder) { Builder b; USE(b.add("b").add("a").name); }
WIDE(reference_from_getter) { Builder b; b.get() = "b"; USE(b.name); }
static string& name_in(Named& n) { return n.name; }
WIDE(reference_from_function_pointer) { Named n{"a"}; auto get = name_in; get(n) = "b"; USE(n.name); }
struct Holder { string& held; };
WIDE(reference_in_field) { string s = "a"; Holder h{s}; h.held = "b"; USE(s); }
struct Scoped { string& s; ~Scoped() { s = "b"; USE("ab"); } };
WIDE(destructor) { string s; { Scoped guard{s}; s = "a"; } USE(s); }
union Overlaid { int first; int second; };
WIDE(union_of_fields) { Overlaid u{0}; u.second = 1; TEST(u.first); }
struct Narrow { unsigned bits : 1; };
WIDE(bit_field) { Narrow n{unsigned(TWO)}; TEST(n.bits); }
constexpr int kSeven = 7;
struct Typed { std::remove_const_t<decltype(kSeven)> count; };
WIDE(expression_in_type_of_field) { Typed t = Typed(); TEST(t.count); }

struct Shape { virtual ~Shape() = default; virtual void use() const { USE("a"); } };
struct Round : Shape { string name = "b"; void use() const override { USE(name); } };
EXACT(virtual_call) { std::unique_ptr<Shape> s = std::make_unique<Round>(); s->use(); }
struct Editable { virtual string& text() = 0; };
struct Label : Editable { string name = "a"; string& text() override { return name; } };
WIDE(reference_from_virtual_call) { Label l; Editable& e = l; e.text() = "b"; USE(l.name); }
template <typename T> struct Generic : Round { void use() const override { USE(letter_of<T>() + "a"); } };
WIDE(virtual_call_in_template) { Generic<int> g; const Shape& s = g; s.use(); }
struct Root { string name; Root(const char* s = "ab") : name(s) {} };
struct Middle : virtual Root { Middle() : Root("a") {} };
struct Leaf : Middle { Leaf() : Root("b"), Middle() {} };
WIDE(virtual_base) { Leaf l; USE(l.name); }
template <int n> struct Layer : Layer<n - 1> { int depth; Layer() : Layer<n - 1>(), depth(1) {} };
template <> struct Layer<0> { int depth; Layer() : depth(0) {} };
WIDE(field_hides_one_of_its_name) { Layer<1> l; TEST(l.depth); }
WIDE(field_hidden_by_one_of_its_name) { Layer<1> l; const Layer<0>& base = l; TEST(base.depth); }
struct Functor { string name; void operator()(int) const { USE(name); } };
WIDE(functor) { std::for_each(args.begin(), args.end(), Functor{"a"}); }
struct Converting { operator string() const { return "a"; } };
EXACT(conversion) { USE(Converting()); }
struct Ordered { bool operator<(const Ordered&) const { USE("a"); return false; } };
WIDE(comparison_in_algorithm) { std::vector<Ordered> v(2); std::sort(v.begin(), v.end()); }
struct Lazy {
  int at;
  Lazy begin() const { return {0}; }
  Lazy end() const { return {1}; }
  void operator++() { ++at; }
  bool operator!=(const Lazy& other) const { return at != other.at; }
  int operator*() const { USE("a"); return at; }
};
WIDE(own_range) { for (int each : Lazy{0}) (void)each; }
struct Copying { int copies; Copying() : copies(0) {} Copying(const Copying& from) : copies(from.copies + 1) {} };
static Copying made() { Copying c; return c; }
EXACT(elided_copy) { TEST(made().copies); }
WIDE(copy_in_loop) { Copying v[] = {Copying()}; for (Copying c : v) TEST(c.copies); }
WIDE(copy_of_list) { std::vector<Copying> v; v.emplace_back(); auto w = v; TEST(w[0].copies); }

EXACT(calls_operator) { VK_GET_OP_FN("dtype_suffix")(graph, args); }
EXACT(stores_operator) { auto f = VK_GET_OP_FN(IS_BUFFER ? "literal" : "digits"); f(graph, args); }
static vkapi::ShaderInfo pick_by_size(ComputeGraph* graph, const std::vector<ArgGroup>& args) {
  return TEST(graph->sizes_of(args[0].refs[0])[0] == 1);
}
EXACT(picker) { graph.nodes.emplace_back(new DynamicDispatchNode(graph, pick_by_size, {{args[0], 0}})); }
EXACT(lambda_as_picker) {
  auto pick = [](ComputeGraph* graph, const std::vector<ArgGroup>& args) { return pick_by_size(graph, args); };
  graph.nodes.push_back(std::make_unique<DynamicDispatchNode>(graph, pick, std::vector<ArgGroup>{{args[0], 0}}));
}
EXACT(rank_of_tensor) { EXPECT(graph.sizes_of(args[0]).size() == 2); }
EXACT(changed_tensor) { graph.tensor(args[0]).become(StorageType::Buffer); TEST(IS_BUFFER); }
EXACT(replaced_tensor) { graph.tensor(args[0]) = vTensor(graph.gpu, {8, 8}, ScalarType::Int, StorageType::Buffer); TEST(IS_BUFFER); }
EXACT(temporary_tensor) {
  const ValueRef temporary = graph.add_tensor({2}, ScalarType::Half, StorageType::Buffer);
  string s = graph.is_buffer(temporary) ? "a" : "decoy";
  add_dtype_suffix(s, graph.dtype_of(temporary));
  USE(s);
}
EXACT(index_arithmetic) { TEST(graph.val_is_tensor(args[1] - 1)); }

// What the standard library does to objects, out of sight.
struct Keyed { int key; };
static bool operator<(const Keyed& a, const Keyed& b) { USE("anywhere"); return a.key < b.key; }
WIDE(free_comparison_in_algorithm) { std::vector<Keyed> v{{2}, {1}}; std::sort(v.begin(), v.end()); }
WIDE(copy_in_capture) { Copying c; [c] { TEST(c.copies); }(); }
WIDE(copy_in_implicit_capture) { Copying c; [=] { TEST(c.copies); }(); }
WIDE(bound_method) { Builder b; std::bind(&Builder::add, &b, "b")(); USE(b.name); }
WIDE(wrapped_object) { Named n{"a"}; std::ref(n).get().name = "b"; USE(n.name); }
WIDE(reset_pointer) { auto p = std::make_unique<Built>("a"); p.reset(new Built("b")); USE(p->name); }
WIDE(shared_object) { auto p = std::make_shared<Built>("a"); auto q = p; *q = Built("b"); USE(p->name); }
WIDE(placement_new) { Counted c{0}; new (&c) Counted{1}; TEST(c.count); }
static void take_items(Listed& from) { Listed to = std::move(from); }
WIDE(moved_from_by_callee) { Listed l; l = Listed{std::vector<int>{1}}; take_items(l); TEST(l.items.empty()); }
struct Watching { const Named& named; };
WIDE(reference_to_reordered) { std::vector<Named> v{{"a"}, {"b"}}; Watching w{v[0]}; std::reverse(v.begin(), v.end()); USE(w.named.name); }
struct Cached { mutable int uses; int use() const { return uses++; } };
WIDE(mutable_field) { const Cached c{0}; c.use(); TEST(c.uses); }
struct Shared { static inline string name = "a"; };
WIDE(static_member) { Shared::name = "b"; USE(Shared().name); }
WIDE(designated_fields) { Named n{.name = "a"}; USE(n.name); }
WIDE(thrown_object) { try { throw Named{"a"}; } catch (const Named& n) { USE(n.name); } }
struct Viewing { std::string_view view; };
static Viewing viewing(const string& text) { return {text}; }
WIDE(view_in_a_field) { string s = "a"; Viewing v = viewing(s); s[0] = 'b'; USE(string(v.view)); }
struct Emptied { std::vector<int> items; };
static void empty_out(Emptied& from) { Emptied taken = std::move(from); }
WIDE(moved_through_a_reference) { Emptied e{{1}}; empty_out(e); TEST(e.items.empty()); }
