using System;
using System.IO;
using System.Linq;
using System.Text;
using Muster.Generated;
using Muster.V1;

namespace Muster.Tests
{
    // The C# end of csharp_data_test.go.
    public static class Data
    {
        // Prints "NAME DUMP" for each table and map of the bundle in a file.
        [Test]
        public static void Print(string[] args)
        {
            Dump.AsJson = true;
            Console.OutputEncoding = new UTF8Encoding(false);
            GameData data = GameData.Open(File.ReadAllBytes(args[0]));
            foreach (var field in typeof(Tables).GetFields().Concat(typeof(Maps).GetFields()))
            {
                var read = field.FieldType.GetMethod("All") ?? field.FieldType.GetMethod("Of");
                Console.WriteLine(Dump.Name(field.Name) + " " + Dump.Of(read.Invoke(field.GetValue(null), new object[] { data })));
            }
        }

        [Test]
        public static void Use(string[] args)
        {
            GameData data = GameData.Open(File.ReadAllBytes(args[0]));
            Check.Equal(args[1], data.Version);
            WeaponsRow rifle = Tables.Weapons.Get(data, Tables.Class.Get(data, 1).Weapon);
            Check.True(rifle.名称 == "two\nlines" && rifle.Kind == WeaponsKind.SPlus && rifle.Levels[1] == 2, "the row is the rifle's");
            Check.True(Tables.Weapons.Get(data, "axe") == null && Tables.Weapons.Get(data, null) == null, "other ids have no row");
            Check.Equal(0, Check.Allocated(() => Tables.Class.Get(data, 1)), "what a second read allocates");
            Check.Equal("0001", Hex.Of(data.File("nav/town.bin")));
            Check.True(data.File("server/secret.bin") == null && Maps.Field.Of(data) == data.Map("field"), "files and maps go by name");
            GameMap cave = Maps.Cave.Of(data);
            Check.Equal("wall", cave.Tile(cave.Layer("floor").Tiles[1]).Class, "the class of a flipped tile");
            Check.True(cave.Layer("none").Objects.Count == 0 && cave.Tile(99).Properties.Count == 0, "what is missing is empty");
            Check.Throws<GameDataException>(() => data.Map("secret_map"));
            Check.Throws<GameDataException>(() => Tables.Weapons.All(null));
        }

        static GameData Holding(BundleKind kind, string name, byte[] json)
        {
            var bundle = new Bundle { Format = 1, Items = { new BundleItem { Kind = kind, Name = name, Data = json } } };
            return GameData.Open(Protobuf.Messages.ToByteArray(bundle));
        }

        static GameData Weapons(string json) { return Holding(BundleKind.Table, "weapons", Encoding.UTF8.GetBytes(json)); }

        [Test]
        public static void LaterDataReadsOrSaysWhyNot()
        {
            WeaponsRow row = Tables.Weapons.Get(Weapons(@"[{""new"":{""a"":[1e3,null,true]},""id"":""\ud83d\ude00\/"",""kind"":""later""}]"), "😀/");
            Check.True(row.Kind == "later" && row.Levels.Count == 0, "a new value is kept, and a lost column is zero");
            string why = Check.Throws<GameDataException>(() => Tables.Weapons.All(Weapons(@"[{""levels"":[1.5]}]"))).Message;
            Check.True(why.Contains("table weapons") && why.Contains("a whole number for levels"), why);
            Check.Throws<GameDataException>(() => Tables.Class.All(Weapons("[]")));
            foreach (string bad in new[] { "", "[{},]", "[{}{}]", "[]x", @"[{""a"":" + new string('[', 1 << 20) })
            {
                Check.Throws<GameDataException>(() => Tables.Weapons.All(Weapons(bad)));
            }
        }

        [Test]
        public static void DamageThrowsOnlyGameDataException(string[] args)
        {
            byte[] whole = File.ReadAllBytes(args[0]);
            var random = new Random(12);
            const string alphabet = "\"\\u,:[]{}-.e09tn \0\u0080\u00ff";
            int refused = 0;
            for (int i = 0; i < 1500; i++)
            {
                byte[] damaged = whole.Take(i % 10 == 0 ? 1 + random.Next(whole.Length) : whole.Length).ToArray();
                damaged[random.Next(damaged.Length)] = (byte)alphabet[random.Next(alphabet.Length)];
                try
                {
                    GameData data = GameData.Open(damaged);
                    Tables.Weapons.All(data);
                    Maps.Cave.Of(data).Tile(1);
                }
                catch (GameDataException)
                {
                    refused++;
                }
            }
            Check.True(refused > 100 && refused < 1500, refused + " were refused");
        }
    }
}
