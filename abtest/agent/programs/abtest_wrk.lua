-- Has wrk print its latencies. It takes only one script, so the user's own is loaded from here.
local own_script = os.getenv("ABTEST_WRK_SCRIPT")
if own_script then
   dofile(own_script)
end

local own_done = done

function done(summary, latency, requests)
   if own_done then
      own_done(summary, latency, requests)
   end
   if os.getenv("ABTEST_LATENCIES") then
      io.write("\nlatencies_us =")
      for index = 1, #latency do
         io.write(string.format(" %d:%d", latency(index)))
      end
      io.write("\n")
   end
end
