using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Analysis;

namespace Judge.Commands;

/// `summary TRACE`: GC totals and allocation by type and heap, by TraceEvent's quickest way: one pass
/// over the trace, with no ETLX file.
static class Summary
{
    public static void Run(string[] arguments)
    {
        using var source = new EventPipeEventSource(arguments[0]);
        source.NeedLoadedDotNetRuntimes();
        Dictionary<string, long> types = [];
        Dictionary<int, long> heaps = [];
        var kinds = new long[3];
        source.Clr.GCAllocationTick += tick =>
        {
            string type = tick.TypeName;
            types[type] = types.GetValueOrDefault(type) + tick.AllocationAmount64;
            heaps[tick.HeapIndex] = heaps.GetValueOrDefault(tick.HeapIndex) + tick.AllocationAmount64;
            kinds[(int)tick.AllocationKind] += tick.AllocationAmount64;
        };
        source.Process();
        var runtime = source.Processes().Select(process => process.LoadedDotNetRuntime()).Single(runtime => runtime != null);
        Output.Line(new { total = runtime.GC.Stats(), types, heaps, kinds, source.EventsLost });
    }
}
