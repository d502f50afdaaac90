using System;
using System.Collections.Generic;
using System.Security.Cryptography;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>One version of a game's tables, maps and files. It never changes, and any thread may read it.</summary>
    public sealed class GameData
    {
        internal const int MaxSize = 256 << 20;
        const uint Format = 1;
        const int VersionLength = 16;

        // Each item's data is a part of Packed, as a bundle is too large to hold twice.
        readonly Dictionary<string, ArraySegment<byte>> items = new Dictionary<string, ArraySegment<byte>>();
        readonly Dictionary<object, object> derived = new Dictionary<object, object>(); // it is its own lock

        internal GameData(byte[] packed, string digest)
        {
            Packed = packed;
            Version = digest.Substring(0, VersionLength);
            uint format = 0;
            try
            {
                for (var r = new Reader(packed, 0, packed.Length); !r.AtEnd;)
                {
                    uint tag = r.ReadTag();
                    if (tag == 1 << 3) format = r.ReadUInt32();
                    else if (tag == (2 << 3 | 2)) AddItem(r.ReadNested());
                    else r.Skip(tag);
                }
            }
            catch (MalformedException)
            {
                format = 0;
            }
            if (format == 0) throw new GameDataException("it is no bundle, or a damaged one");
            if (format > Format) throw new GameDataException($"the bundle has format {format}, and this build reads {Format}; upgrade Muster");
        }

        /// <summary>The start of the SHA-256 of the client's part of the bundle.</summary>
        public string Version { get; }

        internal byte[] Packed { get; }

        /// <summary>Opens a bundle that a test or an editor tool has at hand. Do not change packed afterwards.</summary>
        /// <exception cref="GameDataException">It is damaged, too large, or of a later format.</exception>
        public static GameData Open(byte[] packed)
        {
            if (packed == null) throw new ArgumentNullException(nameof(packed));
            if (packed.Length > MaxSize) throw new GameDataException($"a bundle may be {MaxSize >> 20} MiB");
            return new GameData(packed, DigestOf(packed));
        }

        /// <summary>Returns a copy of a file by its path in the data folder, such as "nav/town.bin", or null.</summary>
        public byte[] File(string name)
        {
            if (!items.TryGetValue(Key(BundleKind.File, name), out ArraySegment<byte> data)) return null;
            var copy = new byte[data.Count];
            Buffer.BlockCopy(data.Array, data.Offset, copy, 0, data.Count);
            return copy;
        }

        /// <summary>Returns any map, also one that was added after the game was built.</summary>
        /// <exception cref="GameDataException">There is no such map, or it cannot be read.</exception>
        public GameMap Map(string name)
        {
            return Memo(Key(BundleKind.Map, name), data => data.Read(BundleKind.Map, name, json => new GameMap(json)));
        }

        internal T Read<T>(BundleKind kind, string name, Func<ContentReader, T> read)
        {
            string what = (kind == BundleKind.Map ? "map " : "table ") + name;
            if (!items.TryGetValue(Key(kind, name), out ArraySegment<byte> data)) throw new GameDataException("the game data has no " + what);
            try
            {
                var json = new ContentReader(data);
                T value = read(json);
                json.End();
                return value;
            }
            catch (MalformedException e)
            {
                throw new GameDataException($"the {what} does not fit this build: {e.Message}");
            }
        }

        // Returns what make gave the first time that it succeeded under this key.
        internal T Memo<T>(object key, Func<GameData, T> make)
        {
            lock (derived)
            {
                if (!derived.TryGetValue(key, out object value)) derived[key] = value = make(this);
                return (T)value;
            }
        }

        internal static string DigestOf(byte[] packed)
        {
            // SHA256.Create looks its class up by name, which code stripping breaks.
            using (var hash = new SHA256Managed())
            {
                return BitConverter.ToString(hash.ComputeHash(packed)).Replace("-", "").ToLowerInvariant();
            }
        }

        static string Key(BundleKind kind, string name) { return (int)kind + "/" + name; }

        void AddItem(Reader item)
        {
            var kind = BundleKind.Unspecified;
            string name = "";
            var data = new Reader(Packed, 0, 0);
            while (!item.AtEnd)
            {
                uint tag = item.ReadTag();
                if (tag == 1 << 3) kind = (BundleKind)item.ReadInt32();
                else if (tag == (2 << 3 | 2)) name = item.ReadString(null);
                else if (tag == (3 << 3 | 2)) data = item.ReadDelimited();
                else item.Skip(tag);
            }
            items[Key(kind, name)] = new ArraySegment<byte>(Packed, data.Position, data.Remaining);
        }
    }

    /// <summary>Game data is missing, damaged, or newer than this build can read.</summary>
    public sealed class GameDataException : Exception
    {
        public GameDataException(string message) : base(message) { }
    }
}
