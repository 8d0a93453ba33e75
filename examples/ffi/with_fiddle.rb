# kernlet from Ruby's Fiddle. Usage: ruby with_fiddle.rb [path/to/libkernlet.so]
require "fiddle/import"

module Kernlet
  extend Fiddle::Importer
  dlload ARGV.fetch(0, "libkernlet.so")

  extern "int32_t kernlet_open(void*, void*, void*, void*)"
  extern "void kernlet_close(void*)"
  extern "int32_t kernlet_has_gpu(void*)"
  extern "int32_t kernlet_allocate(void*, int64_t, void*, void*)"
  extern "void kernlet_free(void*, void*)"
  extern "int32_t kernlet_upload(void*, void*, void*, int64_t, void*, void*)"
  extern "int32_t kernlet_download(void*, void*, void*, int64_t, void*, void*)"
  extern "int32_t kernlet_compile(void*, void*, void*, void*, void*, void*)"
  extern "void kernlet_kernel_destroy(void*)"
  extern "int32_t kernlet_function(void*, int32_t, void*, void*, void*)"
  extern "void* kernlet_closure_address(void*)"
  extern "char* kernlet_closure_prototype(void*)"
  extern "char* kernlet_closure_message()"
  extern "void kernlet_closure_destroy(void*)"

  FIND, MAP, CALL_FAILED = 1, 5, -2

  # Yields a kernlet_error, which is three 32-bit integers and a message, and raises a failure.
  def self.check
    error = "\0" * 1024
    raise error.unpack1("x12 Z*").force_encoding("UTF-8") unless yield(error).zero?
  end

  # The same, for a function that also gives back a handle.
  def self.create
    handle = Fiddle::Pointer.malloc(Fiddle::SIZEOF_VOIDP, Fiddle::RUBY_FREE)
    check { |error| yield handle, error }
    handle.ptr
  end

  # Returns the function, typed by the prototype that it reports, and the closure that owns it.
  def self.make_function(context, op, parameters, expression)
    kernel = create { |out, error| kernlet_compile(context, parameters, expression, nil, out, error) }
    closure = create { |out, error| kernlet_function(kernel, op, nil, out, error) }
    _, result, arguments = parse_signature(kernlet_closure_prototype(closure).to_s)
    [Fiddle::Function.new(kernlet_closure_address(closure), arguments, result), closure]
  ensure
    kernlet_kernel_destroy(kernel) # The closure keeps it alive.
  end
end

context = Kernlet.create { |out, error| Kernlet.kernlet_open("auto", nil, out, error) }
puts "device: #{Kernlet.kernlet_has_gpu(context) == 1 ? 'gpu' : 'cpu'}"

values = [1, 4, 2, 8, 5]
bytes = values.pack("f*")
x = Kernlet.create { |out, error| Kernlet.kernlet_allocate(context, bytes.size, out, error) }
Kernlet.check { |error| Kernlet.kernlet_upload(context, x, bytes, bytes.size, nil, error) }

find, finder = Kernlet.make_function(context, Kernlet::FIND, "float x[], float limit", "x > limit")
puts Kernlet.kernlet_closure_prototype(finder).to_s
puts "first above 4.5: #{find.call(x, 4.5, values.size)}"
puts "first above 9: #{find.call(x, 9, values.size)}"

scale, mapper = Kernlet.make_function(context, Kernlet::MAP, "float x[], float a", "a * x + 1")
abort Kernlet.kernlet_closure_message.to_s if scale.call(x, 2, x, values.size) == Kernlet::CALL_FAILED
Kernlet.check { |error| Kernlet.kernlet_download(context, bytes, x, bytes.size, nil, error) }
puts "2x + 1: #{bytes.unpack('f*').map { |value| format('%g', value) }.join(' ')}"

puts "failed call: #{Kernlet.kernlet_closure_message}" if find.call(x, 0, -1) == Kernlet::CALL_FAILED
begin
  Kernlet.make_function(context, Kernlet::FIND, "float x[]", "0 < x < 10")
rescue RuntimeError => e
  puts "bad expression: #{e.message}"
end

Kernlet.kernlet_closure_destroy(mapper)
Kernlet.kernlet_closure_destroy(finder)
Kernlet.kernlet_free(context, x)
Kernlet.kernlet_close(context)
