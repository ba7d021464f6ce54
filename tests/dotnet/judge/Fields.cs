using System.Collections;
using System.Reflection;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;

namespace Judge;

/// An event's fields under TraceEvent's names, as dictionaries, lists and scalars.
static class Fields
{
    public static Dictionary<string, object?> Of(TraceEvent data)
    {
        var fields = new Dictionary<string, object?>();
        for (int i = 0; i < data.PayloadNames.Length; i++) fields[data.PayloadNames[i]] = Plain(data.PayloadValue(i));

        // The built-in parsers leave arrays out of PayloadNames and offer them as methods.
        switch (data)
        {
            case GCPerHeapHistoryTraceData history when history.HasCount:
                fields["Count"] = history.Count;
                fields["Values"] = List(history.Count, i => history.GenData((Gens)i));
                break;
            case GCGlobalHeapHistoryTraceData history when history.Version >= 4:
                fields["Values"] = history.Times;
                break;
            case GCJoinTraceData join when join.Version >= 2:
                fields["JoinID"] = join.GCID;
                break;
            case MethodILToNativeMapTraceData map:
                fields["ILOffsets"] = List(map.CountOfMapEntries, i => map.ILOffset(i));
                fields["NativeOffsets"] = List(map.CountOfMapEntries, i => map.NativeOffset(i));
                break;
            case MethodDetailsTraceData method:
                fields["TypeParameters"] = List(method.TypeParameterCount, i => method.TypeParameters(i));
                break;
            case GCLOHCompactTraceData compact:
                fields["Values"] = List(compact.Count, i => compact.Info(i));
                break;
            case GCFitBucketInfoTraceData buckets:
                fields["Values"] = List(buckets.Count, i => buckets.Buckets(i));
                break;
            default:
                if (data.GetType().GetMethod("Values", [typeof(int)]) is MethodInfo values)
                {
                    int count = (int)data.GetType().GetProperty("Count")!.GetValue(data)!;
                    fields["Values"] = List(count, i => values.Invoke(data, [i]));
                }
                break;
        }
        return fields;
    }

    static List<object?> List(int count, Func<int, object?> element) =>
        Enumerable.Range(0, count).Select(i => Plain(element(i))).ToList();

    static object? Plain(object? value) => value switch
    {
        null or string or Enum or Guid or decimal => value,
        DateTime time => time.ToUniversalTime(),
        IntPtr pointer => (ulong)pointer,
        _ when value.GetType().IsPrimitive => value,
        IDictionary<string, object> members => members.ToDictionary(member => member.Key, member => Plain(member.Value)),
        IEnumerable elements => elements.Cast<object>().Select(Plain).ToList(),
        _ => MembersOf(value),
    };

    static Dictionary<string, object?> MembersOf(object value)
    {
        const BindingFlags visible = BindingFlags.Public | BindingFlags.Instance;
        var members = new Dictionary<string, object?>();
        foreach (var field in value.GetType().GetFields(visible)) members[field.Name] = Plain(field.GetValue(value));
        foreach (var property in value.GetType().GetProperties(visible)) members[property.Name] = Plain(property.GetValue(value));
        if (value is GCBulkTypeValues type) members["TypeParameters"] = List(type.TypeParameterCount, i => type.TypeParameterID(i));
        return members;
    }
}
