-- kernlet from LuaJIT's FFI. Usage: luajit with_luajit.lua [path/to/libkernlet.so]
local ffi = require("ffi")

ffi.cdef [[
typedef struct { int32_t status, line, column; char message[1012]; } kernlet_error;
int32_t kernlet_open(const char *, const void *, void **, kernlet_error *);
void kernlet_close(void *);
int32_t kernlet_has_gpu(void *);
int32_t kernlet_allocate(void *, int64_t, void **, kernlet_error *);
void kernlet_free(void *, void *);
int32_t kernlet_upload(void *, void *, const void *, int64_t, void *, kernlet_error *);
int32_t kernlet_download(void *, void *, const void *, int64_t, void *, kernlet_error *);
int32_t kernlet_compile(void *, const char *, const char *, const void *, void **, kernlet_error *);
void kernlet_kernel_destroy(void *);
int32_t kernlet_function(void *, int32_t, void *, void **, kernlet_error *);
void *kernlet_closure_address(const void *);
const char *kernlet_closure_prototype(const void *);
const char *kernlet_closure_message(void);
void kernlet_closure_destroy(void *);
]]
local lib = ffi.load(arg[1] or "kernlet")
local FIND, MAP, CALL_FAILED = 1, 5, -2

local failure, handle = ffi.new("kernlet_error"), ffi.new("void *[1]")
local function check(status)
  if status ~= 0 then error(ffi.string(failure.message), 0) end
end

check(lib.kernlet_open("auto", nil, handle, failure))
local context = handle[0]
print("device: " .. (lib.kernlet_has_gpu(context) == 1 and "gpu" or "cpu"))

-- Returns the function, typed by the prototype that it reports, and the closure that owns it.
local function make_function(op, parameters, expression)
  check(lib.kernlet_compile(context, parameters, expression, nil, handle, failure))
  local kernel = handle[0]
  local status = lib.kernlet_function(kernel, op, nil, handle, failure)
  lib.kernlet_kernel_destroy(kernel) -- The closure keeps it alive.
  check(status)
  local closure = handle[0]
  local pointer_type = ffi.string(lib.kernlet_closure_prototype(closure)):gsub(" f%(", " (*)(", 1)
  return ffi.cast(pointer_type, lib.kernlet_closure_address(closure)), closure
end

local count = 5
local values = ffi.new("float[?]", count, 1, 4, 2, 8, 5)
check(lib.kernlet_allocate(context, ffi.sizeof(values), handle, failure))
local x = handle[0]
check(lib.kernlet_upload(context, x, values, ffi.sizeof(values), nil, failure))

local find, finder = make_function(FIND, "float x[], float limit", "x > limit")
print(ffi.string(lib.kernlet_closure_prototype(finder)))
print("first above 4.5: " .. tonumber(find(x, 4.5, count)))
print("first above 9: " .. tonumber(find(x, 9, count)))

local scale, mapper = make_function(MAP, "float x[], float a", "a * x + 1")
if scale(x, 2, x, count) == CALL_FAILED then error(ffi.string(lib.kernlet_closure_message())) end
check(lib.kernlet_download(context, values, x, ffi.sizeof(values), nil, failure))
io.write("2x + 1:")
for i = 0, count - 1 do io.write(" ", values[i]) end
io.write("\n")

if find(x, 0, -1) == CALL_FAILED then
  print("failed call: " .. ffi.string(lib.kernlet_closure_message()))
end
local compiled, message = pcall(make_function, FIND, "float x[]", "0 < x < 10")
if not compiled then print("bad expression: " .. message) end

lib.kernlet_closure_destroy(mapper)
lib.kernlet_closure_destroy(finder)
lib.kernlet_free(context, x)
lib.kernlet_close(context)
