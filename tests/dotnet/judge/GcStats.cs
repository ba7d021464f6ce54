using Microsoft.Diagnostics.Tracing.Analysis;
using Microsoft.Diagnostics.Tracing.Analysis.GC;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;
using TraceLog = Microsoft.Diagnostics.Tracing.Etlx.TraceLog;

namespace Judge.Commands;

/// `gcstats TRACE`: what PerfView's GCStats view shows, under TraceEvent's names.
static class GcStats
{
    public static void Run(string[] arguments)
    {
        // PerfView converts a trace to ETLX first. Only that path finds out that the GC is a server GC.
        var folder = Directory.CreateTempSubdirectory("gcevents-judge-");
        try
        {
            using var log = new TraceLog(TraceLog.CreateFromEventPipeDataFile(arguments[0], Path.Join(folder.FullName, "trace.etlx")));
            using var source = log.Events.GetSource();
            source.NeedLoadedDotNetRuntimes();
            source.Process();
            var runtime = source.Processes().Select(process => process.LoadedDotNetRuntime()).SingleOrDefault(runtime => runtime != null)
                ?? throw new InvalidDataException("TraceEvent finds no runtime in " + arguments[0]);
            Output.Line(new
            {
                total = runtime.GC.Stats(),
                generations = runtime.GC.Generations(),
                gcs = runtime.GC.GCs.Select(Describe),
                runtime.RuntimeVersion,
                log.EventsLost,
            });
        }
        finally
        {
            folder.Delete(recursive: true);
        }
    }

    static object Describe(TraceGC gc)
    {
        Gens[] generations = gc.HeapStats == null ? [] : [Gens.Gen0, Gens.Gen1, Gens.Gen2, Gens.GenLargeObj, Gens.GenPinObj];
        return new
        {
            gc.Number,
            gc.Generation,
            Type = gc.Type.ToString(),
            Reason = gc.Reason.ToString(),
            gc.IsComplete,
            gc.HeapCount,
            gc.StartRelativeMSec,
            gc.DurationMSec,
            gc.PauseStartRelativeMSec,
            gc.PauseDurationMSec,
            gc.SuspendDurationMSec,
            gc.BGCFinalPauseMSec,
            gc.HeapSizeBeforeMB,
            gc.HeapSizePeakMB,
            gc.HeapSizeAfterMB,
            gc.PromotedMB,
            gc.AllocedSinceLastGCMB,
            GenSizeAfterMB = generations.Select(gc.GenSizeAfterMB),
            GenPromotedMB = generations.Select(gc.GenPromotedMB),
            gc.HeapStats,
            gc.GlobalHeapHistory,
            PerHeapHistories = gc.PerHeapHistories?.Count ?? 0,
            MarkedBytes = gc.PerHeapMarkTimes?.ToDictionary(heap => heap.Key, heap => heap.Value.MarkPromoted),
            gc.CommittedUsageAfter,
            gc.AllocRateMBSec,
            gc.GenSizeBeforeMB,
            gc.PerHeapMarkTimes,
            Heaps = gc.PerHeapHistories,
            Grounds = gc.PerHeapHistories?.Select((heap, i) => GroundsOf(heap, gc.PerHeapCondemnedReasons[i])),
        };
    }

    static Dictionary<string, object> GroundsOf(GCPerHeapHistory heap, GCCondemnedReasons condemned)
    {
        var grounds = condemned.CondemnedReasonGroups.Index().ToDictionary(
            group => ((CondemnedReasonGroup)group.Index).ToString(), group => (object)group.Item);
        grounds["Compact"] = ((gc_heap_compact_reason)heap.CompactMechanisms).ToString();
        return grounds;
    }
}
