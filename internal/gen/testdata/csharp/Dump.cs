using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Reflection;
using System.Text;
using Muster.Protobuf;

namespace Muster.Tests
{
    // Writes what an object's public members hold, in the form that dump_test.go gives to Go's values.
    static class Dump
    {
        // Has whole numbers written as doubles, since JSON does not tell them apart.
        public static bool AsJson { get; set; }

        public static IEnumerable<MemberInfo> Members(object of)
        {
            const BindingFlags visible = BindingFlags.Public | BindingFlags.Instance;
            return of.GetType().GetFields(visible).Concat<MemberInfo>(of.GetType().GetProperties(visible).Where(p => p.GetSetMethod() != null));
        }

        public static object Get(MemberInfo member, object of)
        {
            return member is FieldInfo ? ((FieldInfo)member).GetValue(of) : ((PropertyInfo)member).GetValue(of);
        }

        public static string Name(string name) { return new string(name.Where(char.IsLetterOrDigit).ToArray()).ToLowerInvariant(); }

        public static string Of(object value)
        {
            if (value == null) return "0";
            if (value is bool) return (bool)value ? "1" : "0";
            if (value is string) return "0" + Hex.Of(Encoding.UTF8.GetBytes((string)value));
            if (value is Bytes) return "0" + Hex.Of(((Bytes)value).ToArray());
            if (value is Enum) return Of((int)value);
            if (value is float || value is double || AsJson && value is IConvertible)
            {
                double number = Convert.ToDouble(value);
                return double.IsNaN(number) ? "nan" : BitConverter.DoubleToInt64Bits(number).ToString("x");
            }
            if (value is IConvertible) return Convert.ToString(value, CultureInfo.InvariantCulture);
            if (value is IDictionary)
            {
                var map = (IDictionary)value;
                if (AsJson) return Fields(map.Keys.Cast<string>().Select(key => Name(key) + "=" + Of(map[key])));
                return List(map.Keys.Cast<object>().Select(key => Of(key) + ":" + Of(map[key])).OrderBy(e => e, StringComparer.Ordinal));
            }
            if (value is IEnumerable) return List(((IEnumerable)value).Cast<object>().Select(Of));
            return Fields(Members(value).Select(member => Name(member.Name) + "=" + Of(Get(member, value))));
        }

        static string List(IEnumerable<string> items)
        {
            string all = string.Join(",", items);
            return all == "" ? "0" : "[" + all + "]";
        }

        static string Fields(IEnumerable<string> fields)
        {
            string set = string.Join(",", fields.Where(f => !f.EndsWith("=0", StringComparison.Ordinal)).OrderBy(f => f, StringComparer.Ordinal));
            return set == "" ? "0" : "{" + set + "}";
        }
    }
}
